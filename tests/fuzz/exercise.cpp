#include "tests/fuzz/exercise.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "loader/library.hpp"
#include "schedule/run_thread.hpp"
#include "schedule/session.hpp"

namespace tenon::fuzz {
namespace {

using namespace core;

Options make_options() {
  Options options;
  options.set("plugin_dir", own_folder() + "/../lib/tenon");
  options.set("backend", "reference");
  options.set("threads", "1");
  options.set("memory_limit", "512K");  // Which also bounds the work of a run.
  options.log.min_level = TENON_LOG_ERROR;
  return options;
}

/// Small numbers of both signs, some of which are valid as indices, axes and sizes.
std::optional<Tensor> make_input(const Port& port, size_t seed) {
  constexpr int64_t kMostElements = 1 << 14;
  Extents extents = port.extents.value_or(Extents{2});
  std::ranges::replace(extents, -1, static_cast<int64_t>(1 + seed % 3));
  const int64_t count = element_count(extents);
  if (count > kMostElements) {
    return std::nullopt;
  }
  std::vector<int64_t> values(static_cast<size_t>(count));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<int64_t>((seed / 3 + i) % 4) - static_cast<int64_t>(seed / 12 % 2);
  }
  return Tensor::from_integers(port.dtype.value_or(DType::Float32), extents, values);
}

void run(const std::shared_ptr<const Model>& model, size_t seed) {
  std::vector<Tensor> tensors;
  for (const Port& port : model->inputs()) {
    std::optional<Tensor> tensor = make_input(port, seed);
    if (!tensor) {
      return;
    }
    tensors.push_back(std::move(*tensor));
  }
  std::vector<tenon_input> inputs(tensors.size());
  std::ranges::transform(tensors, inputs.begin(), [](const Tensor& tensor) {
    return tenon_input{{nullptr, tensor.data(), tensor.extents().data(),
                        static_cast<int32_t>(tensor.extents().size()),
                        static_cast<tenon_dtype>(tensor.dtype())}};
  });

  constexpr double kPatienceMs = 50;  // A Loop may never end.
  Session session(model);
  const std::shared_ptr<const Completion> completion = session.submit(inputs);
  if (!completion->wait_for(kPatienceMs)) {
    session.cancel();
  }
  completion->check();
}

struct ScratchFolder {
  ScratchFolder() { require(mkdtemp(path.data()) != nullptr, "a scratch folder can be made"); }

  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "tenon-fuzz-XXXXXX";
};

}  // namespace

void exercise(std::string_view model, const std::string& params) {
  static const Options kOptions = make_options();
  static const BackendList kKeepsThePluginLoaded(kOptions, Log(kOptions.log));
  try {
    Source source = open_model_bytes(std::as_bytes(std::span(model)), std::nullopt, params);
    run(std::make_shared<const Model>(std::move(source), kOptions), model.size());
  } catch (const Error& error) {
    require(error.status() != TENON_FAILED, error.what());
  }
}

void require(bool holds, const char* property) {
  if (!holds) {
    std::fprintf(stderr, "failed: %s\n", property);
    std::abort();
  }
}

const std::string& scratch_folder() {
  static const ScratchFolder kFolder;
  return kFolder.path;
}

void write_file(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  require(static_cast<bool>(file << content << std::flush), "a scratch file can be written");
}

}  // namespace tenon::fuzz
