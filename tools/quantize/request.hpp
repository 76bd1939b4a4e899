// What the quantizer is given. Like report.hpp, it needs none of the core's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/tensors/tensor.hpp"

namespace tenon::quantize {

/// How an activation's range is chosen from the values that it took.
enum class Method : uint8_t { MinMax, Percentile, Mse };

struct Recipe {
  Method method = Method::Mse;
  double percentile = 99.99;  ///< For each end of the range; from 50 to 100.
  bool corrects_bias = true;
  std::optional<double> max_error;
};

/// Calibration data. A sample is read whenever it is needed, so memory holds one at a time.
struct Samples {
  std::vector<std::string> names;
  std::function<std::vector<tools::Tensor>(size_t index)> read;  ///< In the model's order.
};

/// Called before each of a task's `total` pieces of work.
using Progress = std::function<void(std::string_view task, size_t done, size_t total)>;

}  // namespace tenon::quantize
