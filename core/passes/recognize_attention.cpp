// Matches backwards from the second MatMul. No value on the way may have another reader, since the
// scores would then have to exist anyway.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

/// Added to the scores, times `factor`: `value`, or with a condition, `value` where that is
/// `applies_if` and 0 elsewhere.
struct MaskTerm {
  ValueId value;
  double factor;
  ValueId condition = kNoValue;
  bool applies_if = true;
};

/// scale * product + the sum of the masks
struct Scores {
  const Node* product;
  double scale;
  std::vector<MaskTerm> masks;
  bool is_reshaped = false;  ///< Between the product and the masks.
};

class Recognizer {
 public:
  explicit Recognizer(Rewriter& rewriter)
      : rewriter_(rewriter), graph_(rewriter.source()), readers_(count_readers(graph_)) {}

  std::optional<ValueId> operator()(const Node& node) const {
    if (node.op != Op::MatMul || node.flag("transpose_a") || readers_[node.inputs[0]] != 1) {
      return std::nullopt;
    }
    const ValueId unflattened = before_batch_reshape(node.inputs[0]).value_or(node.inputs[0]);
    const std::optional<ValueId> guarded = guarded_against_nan(unflattened);
    const ValueId weights = guarded.value_or(unflattened);
    const Node* softmax = graph_.producer(weights, Op::Softmax);
    if (softmax == nullptr ||
        softmax->integer("axis") != static_cast<int64_t>(graph_.values[weights].shape.size()) - 1) {
      return std::nullopt;
    }
    const std::optional<Scores> scores = match_scores(softmax->inputs[0], 1, 0);
    if (!scores || !std::isnormal(static_cast<float>(scores->scale)) ||
        !keeps_matrix_shape(*scores, weights)) {
      return std::nullopt;
    }
    const Node& product = *scores->product;
    std::vector inputs{operand(product.inputs[0], product.flag("transpose_a")),
                       operand(product.inputs[1], !product.flag("transpose_b")),
                       operand(node.inputs[1], node.flag("transpose_b"))};
    const bool is_reshaped = scores->is_reshaped || unflattened != node.inputs[0];
    if (is_reshaped && !adopt_batch(inputs, *scores, weights, node)) {
      return std::nullopt;
    }
    inputs.push_back(add_mask(scores->masks, graph_.values[weights].dtype, node.name));
    rewriter_.set_node_name(node.name);
    const ValueId result =
        rewriter_.add(Op::Attention, inputs,
                      {attribute::real("scale", static_cast<float>(scores->scale)),
                       attribute::flag("zero_nans", guarded.has_value())});
    return is_reshaped ? rewriter_.reshape(result, graph_.values[node.outputs[0]].shape) : result;
  }

 private:
  const Node* sole_use(ValueId value, Op op) const {
    return readers_[value] == 1 ? graph_.producer(value, op) : nullptr;
  }

  std::span<const Dim> batch_of(ValueId value) const {
    const Shape& shape = graph_.values[value].shape;
    return std::span(shape).first(shape.size() - 2);
  }

  /// The input of a Reshape that only regroups the axes before the last two.
  std::optional<ValueId> before_batch_reshape(ValueId value) const {
    const Node* reshape = graph_.producer(value, Op::Reshape);
    if (reshape == nullptr || readers_[reshape->inputs[0]] != 1) {
      return std::nullopt;
    }
    const Shape& before = graph_.values[reshape->inputs[0]].shape;
    const Shape& after = graph_.values[value].shape;
    const bool matches = before.size() >= 2 && after.size() >= 2 &&
                         std::equal(before.end() - 2, before.end(), after.end() - 2);
    return matches ? std::optional(reshape->inputs[0]) : std::nullopt;
  }

  /// Some exporters multiply with the batch and head axes flattened. If nothing broadcasts along
  /// them, this gives the operands the Softmax's own batch axes.
  bool adopt_batch(std::vector<ValueId>& operands, const Scores& scores, ValueId weights,
                   const Node& second) const {
    const std::span<const Dim> batch = batch_of(weights);
    const auto has_all = [&](ValueId value) { return product(batch_of(value)) == product(batch); };
    const Node& first = *scores.product;
    if (!std::ranges::all_of(std::array{first.inputs[0], first.inputs[1], first.outputs[0],
                                        second.inputs[1], second.outputs[0]},
                             has_all)) {
      return false;
    }
    for (ValueId& value : operands) {
      Shape shape = rewriter_.shape(value);
      shape.erase(shape.begin(), shape.end() - 2);
      shape.insert(shape.begin(), batch.begin(), batch.end());
      value = rewriter_.reshape(value, std::move(shape));
    }
    return true;
  }

  /// x, if `value` is x with its NaNs replaced by 0.
  std::optional<ValueId> guarded_against_nan(ValueId value) const {
    const Node* where = graph_.producer(value, Op::Where);
    if (where == nullptr) {
      return std::nullopt;
    }
    const Node* negation = sole_use(where->inputs[0], Op::Not);
    const Node* test = sole_use((negation != nullptr ? negation : where)->inputs[0], Op::Equal);
    const ValueId x = where->inputs[negation != nullptr ? 2 : 1];
    const ValueId substitute = where->inputs[negation != nullptr ? 1 : 2];
    const bool matches = test != nullptr && test->inputs == std::vector{x, x} && readers_[x] == 3 &&
                         scalar_of(graph_, substitute) == 0.0;
    return matches ? std::optional(x) : std::nullopt;
  }

  /// A fill this low swallows any score that is added to it, so adding it is the same as choosing
  /// it.
  bool is_masking_fill(ValueId value) const {
    const bool is_double = graph_.values[value].dtype == DType::Float64;
    return scalar_of(graph_, value).value_or(0) <= (is_double ? -1e300 : -1e35);
  }

  /// Matches `factor` times `value`.
  std::optional<Scores> match_scores(ValueId value, double factor, int depth) const {
    constexpr int kMaxDepth = 6;
    if (readers_[value] != 1 || depth == kMaxDepth) {
      return std::nullopt;
    }
    if (const Node* product = graph_.producer(value, Op::MatMul)) {
      return Scores{product, factor, {}};
    }
    if (const std::optional<Scaled> scaled = as_scaled(graph_, value)) {
      return match_scores(scaled->value, factor * scaled->factor, depth + 1);
    }
    if (const std::optional<ValueId> flat = before_batch_reshape(value)) {
      std::optional<Scores> scores = match_scores(*flat, factor, depth + 1);
      if (!scores || !scores->masks.empty()) {
        return std::nullopt;
      }
      scores->is_reshaped = true;
      return scores;
    }
    const Node* sum = graph_.producer(value, Op::Add);
    const Node* difference = graph_.producer(value, Op::Sub);
    const Node* where = graph_.producer(value, Op::Where);
    const auto with_mask = [&](ValueId rest, const MaskTerm& mask) {
      std::optional<Scores> scores = match_scores(rest, factor, depth + 1);
      if (scores) {
        scores->masks.push_back(mask);
      }
      return scores;
    };
    if (difference != nullptr) {
      return with_mask(difference->inputs[0], {difference->inputs[1], -factor});
    }
    std::optional<Scores> scores;
    for (size_t side = 0; side < 2 && !scores; ++side) {
      if (sum != nullptr) {
        scores = with_mask(sum->inputs[side], {sum->inputs[1 - side], factor});
      } else if (where != nullptr && is_masking_fill(where->inputs[2 - side]) && factor > 0) {
        scores = with_mask(where->inputs[1 + side],
                           {where->inputs[2 - side], factor, where->inputs[0], side == 1});
        // Choosing the fill discards earlier masks too, which adding it would not.
        scores = scores && scores->masks.size() == 1 ? scores : std::nullopt;
      }
    }
    return scores;
  }

  /// A mask could also stretch a single query or key, which Attention does not do.
  bool keeps_matrix_shape(const Scores& scores, ValueId weights) const {
    const Shape& before = graph_.values[scores.product->outputs[0]].shape;
    const Shape& after = graph_.values[weights].shape;
    return std::equal(before.end() - 2, before.end(), after.end() - 2,
                      [](const Dim& a, const Dim& b) { return a != 1 || b == 1; });
  }

  ValueId operand(ValueId value, bool is_swapped) const {
    rewriter_.set_node_name(graph_.values[value].name);
    return is_swapped ? swap_last_axes(rewriter_, rewriter_.map(value)) : rewriter_.map(value);
  }

  ValueId add_mask(const std::vector<MaskTerm>& terms, DType dtype, const std::string& name) const {
    rewriter_.set_node_name(name + "/mask");
    ValueId mask = kNoValue;
    for (const MaskTerm& term : terms) {
      ValueId value = rewriter_.map(term.value);
      if (term.factor != 1) {
        value = rewriter_.elementwise(Op::Mul, {value, rewriter_.scalar(term.factor, dtype)});
      }
      if (term.condition != kNoValue) {
        const ValueId zero = rewriter_.scalar(0, dtype);
        value = rewriter_.elementwise(
            Op::Where, {rewriter_.map(term.condition), term.applies_if ? value : zero,
                        term.applies_if ? zero : value});
      }
      mask = mask == kNoValue ? value : rewriter_.elementwise(Op::Add, {mask, value});
    }
    return mask;
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<uint32_t> readers_;
};

}  // namespace

void recognize_attention(Rewriter& rewriter) {
  replace_or_copy(rewriter, Recognizer(rewriter));
}

}  // namespace tenon::core
