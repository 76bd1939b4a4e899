// Resize, as one pass for each axis or pair of adjacent axes that changes.
#include <algorithm>
#include <cmath>
#include <utility>

#include "family.hpp"
#include "resize_taps.hpp"

namespace tenon::gpu {
namespace {

/// Resamples `count` axes, from 0 to 2, starting at `first`.
struct AxisPass {
  size_t first;
  size_t count;
};

/// Those that shrink the tensor come first, so none makes more elements than x or y has.
std::vector<AxisPass> find_passes(const sdk::Node& node) {
  std::vector<AxisPass> passes;
  ptrdiff_t shrinking = 0;
  const size_t rank = node.output().rank();
  for (size_t axis = 0; axis < rank; ++axis) {
    if (!resizes_axis(node, axis)) {
      continue;
    }
    const AxisPass pass{axis, axis + 1 < rank && resizes_axis(node, axis + 1) ? size_t{2} : 1};
    const auto size_in = [&](const sdk::Value& value) {
      return sdk::product(value.shape().subspan(pass.first, pass.count));
    };
    passes.insert(passes.begin() + shrinking, pass);
    shrinking += size_in(node.output()) < size_in(node.input(0)) ? 1 : 0;
    axis += pass.count - 1;
  }
  return passes.empty() ? std::vector<AxisPass>{{0, 0}} : passes;
}

/// Whether float32 holds each value of the type exactly.
bool fits_float(DType dtype) {
  return is_float(dtype) || size_of(dtype) == 1;
}

/// Rounds to nearest even and saturates.
uint64_t integer_bits(float value, DType dtype) {
  const int bits = static_cast<int>(8 * size_of(dtype)) - (is_unsigned(dtype) ? 0 : 1);
  const uint64_t highest = ~uint64_t{0} >> (64 - bits);
  if (std::abs(value) >= std::ldexp(1.0, bits) - 0.5 || (value < 0 && is_unsigned(dtype))) {
    const uint64_t lowest = is_unsigned(dtype) ? 0 : ~highest;
    return value > 0 ? highest : lowest;
  }
  const double whole = std::isnan(value) ? 0 : double{value} - std::remainder(double{value}, 1.0);
  const auto magnitude = static_cast<uint64_t>(std::abs(whole));
  return whole < 0 ? 0 - magnitude : magnitude;
}

std::optional<sdk::Answer> supports_resize(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() != Op::Resize) {
    return std::nullopt;
  }
  if (node.text("mode") != "nearest" && !is_float(node.output().dtype())) {
    // In float32, a blend that is halfway between two integers would often round to the wrong one.
    return sdk::decline("integers are resized only in the nearest mode");
  }
  if (node.text("mode") == "cubic" && std::isinf(node.real("extrapolation")) &&
      find_passes(node).size() > 1) {
    return sdk::decline("a second cubic pass would turn an infinite extrapolation into NaN");
  }
  return sdk::accept();
}

Dispatch resample(Builder& builder, const sdk::Node& node, const AxisPass& pass, int64_t inner,
                  Slot x, Slot y) {
  const bool takes_fours = fits_float(x.dtype);
  const int64_t items = takes_fours ? y.count / inner * divide_up(inner, 4) : y.count;
  Dispatch dispatch =
      Dispatch::per_item({"resize", takes_fours ? "resize" : "resize_integers"}, items);
  dispatch.read(x).write(y).integer(items).integer(inner);
  for (size_t i = pass.count; i < 2; ++i) {
    const TapTable table = upload_single_tap(builder);
    dispatch.read(table.slot).ints({1, 1, table.entry_length, 0});
  }
  for (size_t axis = pass.first; axis < pass.first + pass.count; ++axis) {
    const TapTable table = upload_taps(builder, node, axis);
    dispatch.read(table.slot)
        .ints({node.input(0).extent(axis), node.output().extent(axis), table.entry_length, 0});
  }
  if (takes_fours) {
    dispatch.real(node.real("extrapolation"));
  } else {
    const uint64_t bits = integer_bits(node.real("extrapolation"), y.dtype);
    dispatch.ints({static_cast<int32_t>(bits), static_cast<int32_t>(bits >> 32)});
  }
  return dispatch;
}

void lower_resize(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Slot x = builder.read(node.input(0));
  const bool is_modest = std::abs(node.real("extrapolation")) <= 65504;
  const Slot y = builder.write(node.output(), x.dtype == DType::Float16 && is_modest);
  const std::string mode(node.text("mode"));
  const DType precision = is_float(x.dtype) ? DType::Float32 : x.dtype;

  std::vector<int64_t> shape(node.input(0).shape().begin(), node.input(0).shape().end());
  const std::vector<AxisPass> passes = find_passes(node);
  std::vector<Dispatch> dispatches;
  Slot operand = x;
  for (const AxisPass& pass : passes) {
    std::ranges::copy(node.output().shape().subspan(pass.first, pass.count),
                      std::span(shape).subspan(pass.first).begin());
    const int64_t count = sdk::product(shape);
    const Slot result = &pass == &passes.back() ? y : builder.scratch(precision, count);
    if (count != 0) {
      const int64_t inner = sdk::product(std::span(shape).subspan(pass.first + pass.count));
      dispatches.push_back(resample(builder, node, pass, inner, operand, result));
    }
    operand = result;
  }
  builder.add(work.nodes, "resize_" + mode + "_" + short_name(x.dtype), precision,
              std::move(dispatches));
}

}  // namespace

extern const Family kResize{supports_resize, lower_resize};

}  // namespace tenon::gpu
