// Post-training quantization to int8. This header needs none of the core's.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tools/quantize/report.hpp"
#include "tools/quantize/request.hpp"

namespace tenon::quantize {

/// How the float and the quantized model are run.
struct RunOptions {
  /// As for tenon_options_set.
  std::vector<std::pair<std::string, std::string>> values;

  /// All of them: this copy of the core does not know where libtenon lies.
  std::vector<std::string> plugin_folders;

  /// As for tenon_options_set_log.
  uint32_t log_level = TENON_LOG_WARNING;
  void (*log_sink)(void* context, uint32_t level, const char* message) = nullptr;
};

class Quantizer {
 public:
  Quantizer(const std::string& model, const RunOptions& options);
  ~Quantizer();

  /// As the model declares them, for as long as this object lives.
  std::vector<TensorView> inputs() const;

  /// Needs at least one sample.
  Report quantize(const Samples& samples, const Recipe& recipe, const Progress& progress);

  /// Writes the result of `quantize` as a .tenon file, whole or not at all, and returns its size.
  uint64_t save(const std::string& path) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon::quantize
