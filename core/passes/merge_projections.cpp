// The merged result is cut apart by Slices, which cost nothing because a backend's Attention reads
// its operands through them. Products with other readers would lose their epilogues, and so stay.
#include <algorithm>
#include <map>
#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

struct Member {
  Projection projection;
  ValueId result;
};

using Group = std::vector<Member>;

/// The projection that only `operand` views.
std::optional<Member> projection_behind(const Graph& graph, std::span<const uint32_t> readers,
                                        ValueId operand) {
  while (readers[operand] == 1) {
    const Node* transpose = graph.producer(operand, Op::Transpose);
    const Node* view = transpose != nullptr ? transpose : graph.producer(operand, Op::Reshape);
    if (view == nullptr) {
      const std::optional<Projection> projection = as_projection(graph, readers, operand);
      return projection ? std::optional(Member{*projection, operand}) : std::nullopt;
    }
    operand = view->inputs[0];
  }
  return std::nullopt;
}

/// By the first of their MatMuls.
std::map<const Node*, Group> find_groups(const Graph& graph) {
  const std::vector<uint32_t> readers = count_readers(graph);
  std::map<const Node*, Group> groups;
  for (const Node& node : graph.nodes) {
    std::map<std::pair<ValueId, bool>, Group> by_input;
    for (size_t i = 0; node.op == Op::Attention && i < 3; ++i) {
      if (const std::optional<Member> member = projection_behind(graph, readers, node.inputs[i])) {
        const Node& product = *member->projection.product;
        by_input[{product.inputs[0], product.flag("transpose_b")}].push_back(*member);
      }
    }
    for (auto& [input, group] : by_input) {
      if (group.size() > 1) {
        const auto product_of = [](const Member& member) { return member.projection.product; };
        const Node* first = std::ranges::min(group, {}, product_of).projection.product;
        groups[first] = std::move(group);
      }
    }
  }
  return groups;
}

/// A Concat of constants that leaves the result, which is only going to be packed, deferred.
Tensor join_weights(const std::vector<Tensor>& parts, size_t axis) {
  Extents extents = parts.front().extents();
  extents[axis] = 0;
  size_t total_bytes = 0;
  for (const Tensor& part : parts) {
    extents[axis] += part.extents()[axis];
    total_bytes += part.bytes();
  }
  const auto rows = static_cast<size_t>(element_count(std::span(extents).first(axis)));
  return Tensor::deferred(parts.front().dtype(), extents, [=](void* target) {
    auto* first = static_cast<char*>(target);
    for (const Tensor& part : parts) {
      const size_t width = part.bytes() / std::max<size_t>(rows, 1);
      const auto* source = static_cast<const char*>(part.unaligned_data());
      for (size_t row = 0; row < rows; ++row) {
        std::copy_n(source + row * width, width, first + row * (total_bytes / rows));
      }
      first += width;
      part.release();
    }
  });
}

void merge(Rewriter& rewriter, const Node& first, const Group& group) {
  const Graph& graph = rewriter.source();
  const DType dtype = graph.values[first.outputs[0]].dtype;
  const size_t rank = graph.values[first.outputs[0]].shape.size();
  const auto last = static_cast<int64_t>(rank) - 1;
  const auto columns_of = [&](const Member& member) {
    return graph.values[member.result].shape.back();
  };

  std::vector<Tensor> weights;
  std::vector<ValueId> biases;
  const Node* addition = nullptr;
  for (const Member& member : group) {
    const Projection& projection = member.projection;
    weights.push_back(*graph.values[projection.product->inputs[1]].constant);
    addition = addition != nullptr ? addition : projection.addition;
    biases.push_back(
        projection.addition != nullptr
            ? rewriter.map(projection.bias)
            : rewriter.with_rank(rewriter.constant(Tensor(dtype, {columns_of(member).constant()})),
                                 rank));
  }
  rewriter.set_node_name(first.name);
  const ValueId all_weights =
      rewriter.constant(join_weights(weights, rank - (first.flag("transpose_b") ? 2 : 1)));
  ValueId merged = rewriter.add_like(first, {rewriter.map(first.inputs[0]), all_weights}).front();
  for (const Member& member : group) {
    rewriter.note_merged(graph.values[member.projection.product->outputs[0]].producer);
    rewriter.note_merged(graph.values[member.result].producer);
  }
  if (addition != nullptr) {
    rewriter.set_node_name(addition->name);
    const ValueId all_biases = rewriter.add(Op::Concat, biases, {attribute::integer("axis", last)});
    merged = rewriter.add(Op::Add, {merged, all_biases});
  }

  Dims starts(rank, 0);
  for (const Member& member : group) {
    const Value& result = graph.values[member.result];
    rewriter.set_node_name(result.name + "/part");
    rewriter.replace(member.result, rewriter.add(Op::Slice, {merged},
                                                 {attribute::integers("starts", starts),
                                                  attribute::integers("steps", Dims(rank, 1)),
                                                  attribute::integers("shape", result.shape)}));
    starts.back() = starts.back() + columns_of(member);
  }
}

}  // namespace

void merge_projections(Rewriter& rewriter) {
  const Graph& graph = rewriter.source();
  const std::map<const Node*, Group> groups = find_groups(graph);
  std::vector<bool> is_merged(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (const auto found = groups.find(&node); found != groups.end()) {
      rewriter.set_folds_weights(true);
      merge(rewriter, node, found->second);
      rewriter.set_folds_weights(false);
      for (const Member& member : found->second) {
        is_merged[member.result] = true;
        is_merged[member.projection.product->outputs[0]] = true;
      }
    }
    if (!is_merged[node.outputs[0]]) {
      rewriter.copy(node);
    }
  }
}

}  // namespace tenon::core
