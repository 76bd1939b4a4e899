#include <algorithm>
#include <stdexcept>

#include "tests/fuzz/exercise.hpp"
#include "tools/files/npy.hpp"

using namespace tenon;

namespace {

std::string saved(const tools::Tensor& tensor) {
  const TensorView view = tensor.view();
  std::string file = tools::npy_header(view);
  std::copy_n(static_cast<const char*>(view.data), view.bytes(), std::back_inserter(file));
  return file;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view content = fuzz::text_of(data, size);
  if (!tools::is_npy(content)) {
    return 0;
  }
  std::string file;
  try {
    file = saved(tools::parse_npy(content));
  } catch (const std::runtime_error&) {
    return 0;
  }
  fuzz::require(saved(tools::parse_npy(file)) == file, "what is saved reads back the same");
  return 0;
}
