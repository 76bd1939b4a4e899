// Lets a step do the work of the Slice, Reshape and Transpose nodes around it, by reading and
// writing through strides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <tenon/sdk/epilogue.hpp>
#include <tenon/sdk/graph.hpp>

namespace tenon::strided {

using sdk::Graph;
using sdk::Node;
using sdk::Value;

/// A tensor whose element p is element offset + sum(p[axis] * strides[axis]) of `base`. No stride
/// is negative, and an axis of extent 1 has stride 0, so it broadcasts.
struct StridedView {
  Value base;
  int64_t offset = 0;
  std::vector<int64_t> strides;
};

/// A value as it is stored.
inline StridedView dense_view(const Value& value) {
  StridedView view{value, 0, std::vector<int64_t>(value.rank())};
  int64_t stride = 1;
  for (size_t axis = value.rank(); axis-- > 0;) {
    view.strides[axis] = value.extent(axis) == 1 ? 0 : stride;
    stride *= value.extent(axis);
  }
  return view;
}

/// The same elements in the same order with other extents, none of which may be 0. None if an axis
/// of `to` would span two of `from` that are not adjacent in memory.
inline std::optional<StridedView> reshape_view(const StridedView& view,
                                               std::span<const int64_t> from,
                                               std::span<const int64_t> to) {
  StridedView result{view.base, view.offset, std::vector<int64_t>(to.size())};
  size_t source = from.size();
  // The evenly spaced elements that have been taken from `from` and not yet given to `to`.
  int64_t run = 1;
  int64_t stride = 0;
  for (size_t axis = to.size(); axis-- > 0;) {
    while (run % to[axis] != 0) {
      --source;
      if (run == 1) {
        stride = view.strides[source];
      } else if (from[source] != 1 && view.strides[source] != stride * run) {
        return std::nullopt;
      }
      run *= from[source];
    }
    result.strides[axis] = to[axis] == 1 ? 0 : stride;
    stride *= to[axis];
    run /= to[axis];
  }
  return result;
}

/// The result of a Slice, Reshape or Transpose with an element in it, given its input. None if that
/// is no StridedView.
inline std::optional<StridedView> view_after(const Node& node, const StridedView& input) {
  if (node.op() == Op::Reshape) {
    return reshape_view(input, node.input(0).shape(), node.output().shape());
  }
  StridedView result = input;
  for (size_t axis = 0; axis < result.strides.size(); ++axis) {
    if (node.op() == Op::Transpose) {
      result.strides[axis] = input.strides[node.integers("permutation")[axis]];
      continue;
    }
    const int64_t step = node.output().extent(axis) == 1 ? 0 : node.integers("steps")[axis];
    if (step < 0) {
      return std::nullopt;
    }
    result.offset += node.integers("starts")[axis] * input.strides[axis];
    result.strides[axis] *= step;
  }
  return result;
}

/// The input of a Reshape or Transpose with an element in it, given its result.
inline std::optional<StridedView> view_before(const Node& node, const StridedView& output) {
  if (node.op() == Op::Reshape) {
    return reshape_view(output, node.output().shape(), node.input(0).shape());
  }
  StridedView result = output;
  for (size_t axis = 0; axis < result.strides.size(); ++axis) {
    result.strides[node.integers("permutation")[axis]] = output.strides[axis];
  }
  return result;
}

/// A step that runs in the place of its first node. It reads the bases of `inputs`, and writes all
/// of the base of `output`.
struct ViewedStep {
  std::vector<Node> nodes;  ///< The main one, then the absorbed ones in the graph's order.
  std::vector<StridedView> inputs;
  StridedView output;
};

/// Gives each node to at most one step, and only if nothing else needs its result.
class ViewAbsorber {
 public:
  /// Without `fuse`, nothing is absorbed and every view is dense.
  ViewAbsorber(Graph graph, bool fuse)
      : graph_(graph),
        fuse_(fuse),
        readers_(graph),
        producers_(graph.value_count(), kNone),
        uses_(graph.value_count()),
        absorbed_(graph.node_count()) {
    for (uint32_t index = 0; index < graph.node_count(); ++index) {
      const Node node = graph.node(index);
      for (size_t i = 0; i < node.input_count(); ++i) {
        if (node.has_input(i)) {
          ++uses_[node.input(i).index()];
        }
      }
      producers_[node.output().index()] = index;
    }
    for (const uint32_t output : graph.outputs()) {
      ++uses_[output];
    }
  }

  /// Absorbs the nodes that lead to the first `input_count` inputs of `node`, and those that
  /// transpose its one result. Call it for every such step before lowering any node.
  ViewedStep absorb(const Node& node, size_t input_count) {
    ViewedStep step{{node}, {}, dense_view(node.output())};
    std::vector<Value> stored;
    while (const std::optional<Value> value = try_inputs(step, input_count, stored)) {
      stored.push_back(*value);
    }
    absorb_output(step);
    for (const Node& each : std::span(step.nodes).subspan(1)) {
      absorbed_[each.index()] = true;
    }
    return step;
  }

  /// Such a node needs no step of its own.
  bool is_absorbed(const Node& node) const { return absorbed_[node.index()]; }

 private:
  static constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

  bool is_free(const Node& node) const {
    const Op op = node.op();
    return fuse_ && (op == Op::Slice || op == Op::Reshape || op == Op::Transpose) &&
           !is_absorbed(node) && node.output().count() != 0;
  }

  /// The free nodes, in the graph's order, whose results are not `stored` and are used only by each
  /// other and as those inputs.
  std::vector<Node> find_feeders(const Node& reader, size_t input_count,
                                 std::span<const Value> stored) const {
    // The last node comes first, so all the uses of its result have been counted by then.
    std::map<uint32_t, uint32_t, std::greater<>> uses_by_producer;
    const auto count_use = [&](const Value& value) {
      if (producers_[value.index()] != kNone && std::ranges::count(stored, value) == 0) {
        ++uses_by_producer[producers_[value.index()]];
      }
    };
    for (size_t i = 0; i < input_count; ++i) {
      count_use(reader.input(i));
    }
    std::vector<Node> feeders;
    for (const auto& [index, uses] : uses_by_producer) {
      const Node node = graph_.node(index);
      if (is_free(node) && uses == uses_[node.output().index()]) {
        feeders.push_back(node);
        count_use(node.input(0));
      }
    }
    std::ranges::reverse(feeders);
    return feeders;
  }

  /// Fills in the step's inputs and nodes, or returns a further value that must be stored.
  std::optional<Value> try_inputs(ViewedStep& step, size_t input_count,
                                  std::span<const Value> stored) const {
    const Node reader = step.nodes.front();
    const std::vector<Node> feeders = find_feeders(reader, input_count, stored);
    std::map<uint32_t, StridedView> views;
    const auto view_of = [&](const Value& value) {
      const auto found = views.find(value.index());
      return found != views.end() ? found->second : dense_view(value);
    };
    for (const Node& node : feeders) {
      std::optional<StridedView> view = view_after(node, view_of(node.input(0)));
      if (!view) {
        // Any Reshape of a stored value is a view.
        return node.op() == Op::Reshape ? node.input(0) : node.output();
      }
      views.emplace(node.output().index(), std::move(*view));
    }
    for (size_t i = 0; i < input_count; ++i) {
      step.inputs.push_back(view_of(reader.input(i)));
    }
    step.nodes.insert(step.nodes.end(), feeders.begin(), feeders.end());
    return std::nullopt;
  }

  /// Takes the longest run of Reshapes and Transposes that ends in a Transpose and is a view.
  void absorb_output(ViewedStep& step) const {
    std::vector<Node> run;
    std::optional<Node> next = readers_.of(step.nodes.front().output());
    while (next && is_free(*next) && next->op() != Op::Slice) {
      run.push_back(*next);
      next = readers_.of(next->output());
    }
    for (; !run.empty(); run.pop_back()) {
      if (run.back().op() != Op::Transpose) {
        continue;
      }
      std::optional<StridedView> view = dense_view(run.back().output());
      for (size_t i = run.size(); view && i-- > 0;) {
        view = view_before(run[i], *view);
      }
      if (view) {
        step.output = std::move(*view);
        step.nodes.insert(step.nodes.end(), run.begin(), run.end());
        return;
      }
    }
  }

  Graph graph_;
  bool fuse_;
  sdk::SoleReaders readers_;
  std::vector<uint32_t> producers_;  ///< By value, of the first results of nodes.
  std::vector<uint32_t> uses_;       ///< By value: as an input of a node or an output of the graph.
  std::vector<bool> absorbed_;
};

}  // namespace tenon::strided
