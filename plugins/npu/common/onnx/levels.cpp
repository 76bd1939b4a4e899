#include "levels.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tenon::npu::onnx {
namespace {

std::optional<Meaning> to_meaning(const tenon_quantization* given, DType dtype) {
  if (given == nullptr) {
    return std::nullopt;
  }
  return Meaning{dtype,
                 {given->scales, given->scales + given->count},
                 {given->zero_points, given->zero_points + given->count},
                 given->count > 1 ? given->axis : 0};
}

}  // namespace

double element_of(const sdk::Value& constant, int64_t index) {
  return visit_dtype(constant.dtype(), [&]<typename T>(std::type_identity<T>) {
    using Number = std::conditional_t<std::is_class_v<T>, float, T>;
    return static_cast<double>(static_cast<Number>(constant.data<T>()[index]));
  });
}

bool is_finite(const sdk::Value& constant) {
  const int64_t count = is_float(constant.dtype()) ? constant.count() : 0;
  return std::ranges::all_of(std::views::iota(int64_t{0}, count),
                             [&](int64_t i) { return std::isfinite(element_of(constant, i)); });
}

std::optional<Meaning> conversion_meaning(const sdk::Node& node) {
  const sdk::Value scale = node.input(1);
  const sdk::Value zero = node.input(2);
  if (!scale.is_constant() || !zero.is_constant() || scale.count() == 0 || zero.count() == 0) {
    return std::nullopt;
  }
  Meaning meaning{zero.dtype(), {}, {}};
  int64_t count = 1;
  for (size_t axis = 0; axis < scale.rank(); ++axis) {
    const int64_t extent = std::max(scale.extent(axis), zero.extent(axis));
    if (extent == 1) {
      continue;
    }
    if (count != 1 || extent != node.input(0).extent(axis)) {
      return std::nullopt;
    }
    count = extent;
    meaning.axis = static_cast<int64_t>(axis);
  }
  for (int64_t i = 0; i < count; ++i) {
    const auto factor = static_cast<float>(element_of(scale, i % scale.count()));
    if (!std::isfinite(factor) || factor <= 0) {
      return std::nullopt;
    }
    meaning.scales.push_back(factor);
    meaning.zero_points.push_back(static_cast<int32_t>(element_of(zero, i % zero.count())));
  }
  return meaning;
}

std::optional<Meaning> input_meaning(const sdk::Node& node, size_t i) {
  if (!node.has_input(i)) {
    return std::nullopt;
  }
  return node.op() == Op::Dequantize && i == 0
             ? conversion_meaning(node)
             : to_meaning(node.input_quantization(i), node.input(i).dtype());
}

std::optional<Meaning> output_meaning(const sdk::Node& node, size_t i) {
  return node.op() == Op::Quantize
             ? conversion_meaning(node)
             : to_meaning(node.output_quantization(i), node.output(i).dtype());
}

size_t selected_inputs(const sdk::Node& node) {
  if (node.is_quantized() || !is_byte(node.output().dtype())) {
    return 0;
  }
  using enum Op;
  switch (node.op()) {
    case Concat:
      return node.input_count();
    case Resize:
      return node.text("mode") == "nearest" ? 1 : 0;
    case Reshape:
    case Transpose:
    case Slice:
    case Expand:
    case Gather:
    case Pad:
    case MaxPool:
    case ReduceMax:
    case ReduceMin:
      return 1;
    default:
      return 0;
  }
}

Meanings::Meanings(std::span<const sdk::Node> nodes) {
  for (const sdk::Node& node : nodes) {
    offer(node.output(), output_meaning(node));
    for (size_t i = 0; i < selected_inputs(node); ++i) {
      offer(node.output(), find(node.input(i)));
    }
  }
  for (const sdk::Node& node : std::views::reverse(nodes)) {
    for (size_t i = 0; i < node.input_count(); ++i) {
      if (node.has_input(i)) {
        offer(node.input(i),
              i < selected_inputs(node) ? find(node.output()) : input_meaning(node, i));
      }
    }
  }
  // A selection that nothing here reads takes what its input has learnt from another reader.
  for (const sdk::Node& node : nodes) {
    for (size_t i = 0; i < selected_inputs(node); ++i) {
      offer(node.output(), find(node.input(i)));
    }
  }
}

Meaning Meanings::of(const sdk::Value& value) const {
  return find(value).value_or(Meaning{value.dtype()});
}

void Meanings::offer(const sdk::Value& value, const std::optional<Meaning>& meaning) {
  if (meaning && meaning->is_uniform()) {
    by_value_.emplace(value.index(), *meaning);
  }
}

std::optional<Meaning> Meanings::find(const sdk::Value& value) const {
  const auto found = by_value_.find(value.index());
  return found != by_value_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tenon::npu::onnx
