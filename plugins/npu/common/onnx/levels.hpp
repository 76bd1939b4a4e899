// What the 8-bit values of a partition stand for.
//
// Tenon attaches a scale to a node's operand, and runs nodes that only select elements on the bare
// integers. An NPU attaches one scale to each tensor and wants it on both sides of every node. So
// each value is given one meaning here, which spreads through such nodes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <tenon/sdk/graph.hpp>

namespace tenon::npu::onnx {

/// real = scale * (level - zero_point), with one pair, or one for each index along `axis`.
struct Meaning {
  DType dtype;
  std::vector<float> scales{1};
  std::vector<int32_t> zero_points{0};
  int64_t axis = 0;

  bool is_uniform() const { return scales.size() == 1; }

  /// The least and the greatest number that uniform levels can stand for.
  float least() const {
    return static_cast<float>((dtype == DType::Int8 ? -128 : 0) - zero_points[0]) * scales[0];
  }
  float greatest() const { return least() + 255 * scales[0]; }

  bool operator==(const Meaning&) const = default;
};

inline bool is_byte(DType dtype) {
  return dtype == DType::Int8 || dtype == DType::UInt8;
}

/// Element `index` of a constant.
double element_of(const sdk::Value& constant, int64_t index);

/// Whether no element of a constant is NaN or infinite.
bool is_finite(const sdk::Value& constant);

/// The parameters of a Quantize or Dequantize. None unless they are constants that vary along one
/// axis at most, and the scales are positive and finite.
std::optional<Meaning> conversion_meaning(const sdk::Node& node);

/// What the node itself says of an operand, if anything.
std::optional<Meaning> input_meaning(const sdk::Node& node, size_t i);
std::optional<Meaning> output_meaning(const sdk::Node& node, size_t i = 0);

/// How many of the node's first inputs are bare levels from which it only selects.
size_t selected_inputs(const sdk::Node& node);

class Meanings {
 public:
  explicit Meanings(std::span<const sdk::Node> nodes);

  /// That of the value's writer or else of a reader. Without either, levels stand for themselves.
  Meaning of(const sdk::Value& value) const;

 private:
  void offer(const sdk::Value& value, const std::optional<Meaning>& meaning);
  std::optional<Meaning> find(const sdk::Value& value) const;

  std::map<uint32_t, Meaning> by_value_;
};

}  // namespace tenon::npu::onnx
