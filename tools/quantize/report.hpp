// What quantizing did and what it cost. docs/quantization.md defines the errors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenon::quantize {

/// An activation is (q - zero_point) * scale for a uint8 q.
struct Encoding {
  float scale = 1;
  int32_t zero_point = 0;

  double low() const { return -zero_point * double{scale}; }
  double high() const { return (255 - zero_point) * double{scale}; }
};

struct Int8Details {
  Encoding input;
  double input_error = 0;
  double weight_error = 0;
};

/// A convolution or a matrix product.
struct LayerReport {
  std::string name;
  std::string op;
  std::optional<Int8Details> int8;
  std::string reason;  ///< Why it is in float, if it is.
  double error = 0;
  std::optional<double> sensitivity;  ///< Only if layers had to be ranked.
};

struct OutputReport {
  std::string name;
  double error = 0;
};

struct Report {
  std::vector<LayerReport> layers;
  std::vector<OutputReport> outputs;
  double error = 0;           ///< The greatest of the outputs'.
  double all_int8_error = 0;  ///< The same before any layer was kept in float.
  size_t kept_in_float = 0;   ///< For the sake of Recipe::max_error.
  std::vector<std::string> warnings;
};

}  // namespace tenon::quantize
