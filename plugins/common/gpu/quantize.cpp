// Quantize and Dequantize in full. Those of 8 bits with one constant scale join chains instead.
#include "family.hpp"
#include "walk.hpp"

namespace tenon::gpu {
namespace {

Walk channel_walk(const sdk::Node& node) {
  return {node.output().shape(),
          {strides_of(node.input(0).shape()), strides_of(node.input(1).shape()),
           strides_of(node.input(2).shape())}};
}

std::optional<sdk::Answer> supports_quantize(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() != Op::Quantize && node.op() != Op::Dequantize) {
    return std::nullopt;
  }
  return check_axes(channel_walk(node).extents.size());
}

void lower_quantize(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Walk walk = channel_walk(node);
  const int64_t items = node.output().count() / walk.extents[0] * divide_up(walk.extents[0], 4);
  Dispatch dispatch = Dispatch::per_item({"quantize", "convert_levels"}, items);
  for (size_t i = 0; i < node.input_count(); ++i) {
    dispatch.read(builder.read(node.input(i)));
  }
  walk.pass(dispatch.write(builder.write(node.output())).integer(items));
  const std::string name = node.op() == Op::Quantize ? "quantize_" : "dequantize_";
  builder.add(work.nodes, name + short_name(node.input(2).dtype()), DType::Float32, {dispatch});
}

}  // namespace

extern const Family kQuantize{supports_quantize, lower_quantize};

}  // namespace tenon::gpu
