#include "family.hpp"
#include "half_range.hpp"
#include "walk.hpp"

namespace tenon::gpu {
namespace {

/// pad.cl has the same numbers.
enum Mode : uint8_t { kConstant, kEdge, kWrap, kReflect };

/// The innermost first, with neighbours that have no padding merged.
struct Axes {
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
  std::vector<int64_t> befores;
};

Axes merge_axes(const sdk::Node& node) {
  Axes axes;
  for (size_t axis = node.output().rank(); axis-- > 0;) {
    const int64_t input = node.input(0).extent(axis);
    const int64_t output = node.output().extent(axis);
    if (input == output && !axes.inputs.empty() && axes.inputs.back() == axes.outputs.back()) {
      axes.inputs.back() *= input;
      axes.outputs.back() *= output;
    } else if (input != 1 || output != 1) {
      axes.inputs.push_back(input);
      axes.outputs.push_back(output);
      axes.befores.push_back(node.integers("pads")[axis]);
    }
  }
  return axes;
}

Mode mode_of(const sdk::Node& node) {
  const std::string_view mode = node.text("mode");
  if (mode == "constant" || node.input(0).count() == 0) {
    return kConstant;
  }
  if (mode == "edge") {
    return kEdge;
  }
  return mode == "wrap" ? kWrap : kReflect;
}

bool fill_fits_half(Builder& builder, const sdk::Node& node) {
  if (!node.has_input(1)) {
    return true;
  }
  const sdk::Value fill = node.input(1);
  return fill.is_constant() ? half_fit(builder.host(), fill) == HalfFit::Modest
                            : builder.read(fill).dtype == DType::Float16;
}

std::optional<sdk::Answer> supports_pad(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() != Op::Pad) {
    return std::nullopt;
  }
  return check_axes(merge_axes(node).inputs.size());
}

void lower_pad(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Axes axes = merge_axes(node);
  const Slot x = builder.read(node.input(0));
  const Slot y =
      builder.write(node.output(), x.dtype == DType::Float16 && fill_fits_half(builder, node));
  const bool keeps_fours =
      !axes.inputs.empty() && axes.inputs[0] == axes.outputs[0] && axes.inputs[0] % 4 == 0;
  const int64_t run = keeps_fours ? 4 : 1;
  Dispatch dispatch = Dispatch::per_item({"pad", "pad"}, y.count / run);
  dispatch.read(x).read(builder.read_optional(node, 1)).write(y).integer(y.count).mode(run);
  dispatch.ints(fill_axes(axes.inputs)).ints(fill_axes(axes.outputs));
  dispatch.ints(fill_axes(axes.befores)).integer(mode_of(node));
  builder.add(work.nodes, "pad_" + short_name(y.dtype), y.dtype, {dispatch});
}

}  // namespace

extern const Family kPad{supports_pad, lower_pad};

}  // namespace tenon::gpu
