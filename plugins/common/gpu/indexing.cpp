// Gathers and scatters. Each pairs the elements of a dense tensor (the result of a gather, the
// updates of a scatter) with those of x that the indices name.
#include <algorithm>
#include <array>
#include <utility>

#include "combine.hpp"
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
  lookup.pass(dispatch.read(x).integer(y.count).mode(run), builder.read(node.input(1)));
  epilogue.pass(dispatch);
  builder.add(work.nodes, "gather_" + short_name(x.dtype),
              work.nodes.size() == 1 ? x.dtype : DType::Float32, {dispatch}, kFailure);
}

/// A scatter's updates as [outer, length, stride]. Only those along the middle axis can meet.
struct Lines {
  int64_t length;
  int64_t stride;
};

Lines lines_of(const sdk::Node& node) {
  const auto shape = node.input(2).shape();
  if (node.op() == Op::ScatterElements) {
    const int64_t axis = node.integer("axis");
    return {shape[axis], sdk::product(shape.subspan(axis + 1))};
  }
  const size_t tuple_axes = node.input(1).rank() - 1;
  return {sdk::product(shape.first(tuple_axes)), sdk::product(shape.subspan(tuple_axes))};
}

std::optional<sdk::Answer> supports_scatter(const sdk::Node& node, const Traits& traits) {
  // One work-item takes some tens of milliseconds for these, and drivers end long kernels.
  constexpr int64_t kMostInOrder = 65536;
  if (node.op() != Op::ScatterElements && node.op() != Op::ScatterND) {
    return std::nullopt;
  }
  if (node.text("reduction") != "none" && lines_of(node).length > kMostInOrder) {
    return sdk::decline("more than 65536 updates would have to be combined one after another");
  }
  if (node.output().count() * sizeof(int32_t) > traits.max_buffer_bytes) {
    return sdk::decline("a word for each element would not fit in the device's largest buffer");
  }
  return check_lookup(node);
}

/// Finds the last update of each element, in parallel, and then writes the result.
void scatter_by_claims(Builder& builder, const Work& work, Slot x, Slot updates, Slot y) {
  const Slot owners = builder.scratch(DType::Int32, y.count);
  Dispatch clear = Dispatch::per_item({"claim", "clear_claims"}, y.count);
  clear.write(owners).integer(y.count);
  Dispatch claim = Dispatch::per_item({"claim", "claim"}, updates.count);
  lookup_of(work.head())
      .pass(claim.write(owners).integer(updates.count), builder.read(work.head().input(1)));
  Dispatch settle = Dispatch::per_item({"claim", "settle_claims"}, y.count);
  settle.read(owners).read(x).read(updates).write(y).integer(y.count);
  builder.add(work.nodes, "scatter_claims_" + short_name(y.dtype), y.dtype, {clear, claim, settle},
              kFailure);
}

void lower_scatter(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Slot x = builder.read(node.input(0));
  const Slot updates = builder.read(node.input(2));
  const bool replaces = node.text("reduction") == "none";
  const Slot y = builder.write(
      node.output(), replaces && x.dtype == DType::Float16 && updates.dtype == DType::Float16);
  const auto [length, stride] = lines_of(node);
  if (replaces && length > 16 && updates.count != 0) {
    scatter_by_claims(builder, work, x, updates, y);
    return;
  }
  std::vector dispatches{Dispatch::per_item({"copy", "copy"}, y.count)};
  dispatches[0].read(x).write(y).integer(y.count);
  if (updates.count != 0) {
    const int64_t lines = updates.count / length;
    Dispatch scatter = Dispatch::per_item({"scatter", "scatter"}, lines);
    scatter.read(updates).write(y).integer(lines).integer(length).integer(stride);
    lookup_of(node).pass(scatter.mode(combination_of(node)), builder.read(node.input(1)));
    dispatches.push_back(scatter);
  }
  builder.add(work.nodes, "scatter_" + short_name(y.dtype), y.dtype, dispatches, kFailure);
}

}  // namespace

extern const Family kScatters{supports_scatter, lower_scatter};
extern const Family kGathers{supports_gather, lower_gather, Epilogue::extends};

}  // namespace tenon::gpu
