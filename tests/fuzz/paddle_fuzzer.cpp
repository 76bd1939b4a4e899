// An input is a program in either format, a line that says PARAMS, and its combined parameters.
#include <algorithm>

#include "tests/fuzz/exercise.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr std::string_view kDivider = "\nPARAMS\n";
  const std::string_view input = text_of(data, size);
  const size_t end = std::min(input.find(kDivider), size);
  const std::string params = scratch_folder() + "/params";
  write_file(params, input.substr(std::min(end + kDivider.size(), size)));
  exercise(input.substr(0, end), params);
  return 0;
}
