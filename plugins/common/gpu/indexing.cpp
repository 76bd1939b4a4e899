// Gathers and scatters. Each pairs the elements of a dense tensor (the result of a gather, the
// updates of a scatter) with those of x that the indices name.
#include <algorithm>
#include <array>
#include <utility>

#include "epilogue.hpp"
#include "family.hpp"
#include "walk.hpp"

namespace tenon::gpu {
namespace {

constexpr const char* kFailure = "an index is out of range";

/// An element's place in x is the walk's first offset, plus each index times its step. The indices
/// begin at the second offset.
struct Lookup {
  Walk walk;
  std::vector<int64_t> limits;
  Strides steps;

  /// Adds the kernel's LOOKUP_PARAMETERS.
  void pass(Dispatch& dispatch, Slot indices) const {
    walk.pass(dispatch.read(indices));
    dispatch.integer(std::ssize(limits)).ints(fill_axes(limits)).ints(fill_axes(steps)).status();
  }
};

Lookup single_elements(const sdk::Node& node) {
  const int64_t axis = node.integer("axis");
  const auto shape = node.input(1).shape();
  Strides strides = strides_of(node.input(0).shape());
  const int64_t step = std::exchange(strides[axis], 0);
  return {Walk(shape, {strides, strides_of(shape)}), {node.input(0).extent(axis)}, {step}};
}

/// Each of `tuples` lists of indices names a slice of x, by the `depth` axes from `axis` on. The
/// next list along the axes before those is `outer_step` indices further.
Lookup slices(const sdk::Value& x, size_t axis, int64_t depth, int64_t tuples, int64_t outer_step) {
  const auto shape = x.shape();
  const Strides strides = strides_of(shape);
  const std::array dense{sdk::product(shape.first(axis)), tuples,
                         sdk::product(shape.subspan(axis + depth))};
  return {Walk(dense, {{sdk::product(shape.subspan(axis)), 0, 1}, {outer_step, depth, 0}}),
          {shape.data() + axis, shape.data() + axis + depth},
          {strides.data() + axis, strides.data() + axis + depth}};
}

Lookup lookup_of(const sdk::Node& node) {
  const sdk::Value indices = node.input(1);
  if (node.op() == Op::Gather) {
    return slices(node.input(0), node.integer("axis"), 1, indices.count(), 0);
  }
  if (node.op() == Op::GatherElements || node.op() == Op::ScatterElements) {
    return single_elements(node);
  }
  const size_t batch_axes = node.op() == Op::GatherND ? node.integer("batch_axes") : 0;
  const int64_t depth = indices.shape().back();
  const int64_t tuples =
      sdk::product(indices.shape().first(indices.rank() - 1).subspan(batch_axes));
  return slices(node.input(0), batch_axes, depth, tuples, tuples * depth);
}

sdk::Answer check_lookup(const sdk::Node& node) {
  const Lookup lookup = lookup_of(node);
  return check_axes(std::max(lookup.walk.extents.size(), lookup.limits.size()));
}

std::optional<sdk::Answer> supports_gather(const sdk::Node& node, const Traits& /*traits*/) {
  const Op op = node.op();
  if (op != Op::Gather && op != Op::GatherElements && op != Op::GatherND) {
    return std::nullopt;
  }
  return check_lookup(node);
}

void lower_gather(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Lookup lookup = lookup_of(node);
  const Slot x = builder.read(node.input(0));
  const Epilogue epilogue = Epilogue::after_head(builder, work.nodes, x.dtype == DType::Float16);
  const Slot y = epilogue.output();
  const bool keeps_fours =
      lookup.walk.keeps_fours(0) && lookup.walk.strides[1][0] == 0 &&
      std::ranges::all_of(lookup.steps, [](int64_t step) { return step % 4 == 0; });
  const int64_t run = keeps_fours ? 4 : 1;
  Dispatch dispatch = Dispatch::per_item({"gather", "gather"}, y.count / run);
  lookup.pass(dispatch.read(x).integer(y.count).integer(run), builder.read(node.input(1)));
  epilogue.pass(dispatch);
  builder.add(work.nodes, "gather_" + short_name(x.dtype),
              work.nodes.size() == 1 ? x.dtype : DType::Float32, {dispatch}, kFailure);
}

}  // namespace

extern const Family kGathers{supports_gather, lower_gather, Epilogue::extends};

}  // namespace tenon::gpu
