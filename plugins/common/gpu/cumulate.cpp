#include "combine.hpp"
#include "family.hpp"

namespace tenon::gpu {
namespace {

constexpr uint32_t kGroupSize = 128;  ///< At most what cumulate.cl has room for.

std::optional<sdk::Answer> supports_cumulate(const sdk::Node& node, const Traits& /*traits*/) {
  return node.op() == Op::Cumulate ? std::optional(sdk::accept()) : std::nullopt;
}

void lower_cumulate(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const auto shape = node.output().shape().subspan(node.integer("axis"));
  const int64_t length = shape[0];
  const int64_t stride = sdk::product(shape.subspan(1));
  const int64_t lines = node.output().count() / length;
  const Slot x = builder.read(node.input(0));
  const Slot y = builder.write(node.output());
  // Many lines side by side fill the device, and are read coalesced, with a work-item each.
  const bool shares_lines = length > 32 && (stride == 1 || lines < 4096);
  const std::string name = shares_lines ? "cumulate_shared" : "cumulate";
  Dispatch dispatch = shares_lines
                          ? Dispatch::per_group({"cumulate", name}, {lines, 1, 1}, kGroupSize)
                          : Dispatch::per_item({"cumulate", name}, lines);
  dispatch.read(x).write(y).integer(lines).integer(length).integer(stride);
  dispatch.mode(combination_of(node));
  dispatch.integer(node.integer("exclusive")).integer(node.integer("reverse"));
  builder.add(work.nodes, name + "_" + short_name(x.dtype),
              is_float(x.dtype) ? DType::Float32 : x.dtype, {dispatch});
}

}  // namespace

extern const Family kCumulate{supports_cumulate, lower_cumulate};

}  // namespace tenon::gpu
