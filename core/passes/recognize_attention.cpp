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

/// Added to the scores, times `factor`.
struct MaskTerm {
  ValueId value;
  double factor;
};

/// Keeps a score where `condition` is `keeps_if`, and puts `fill` in place of the others.
struct Selection {
  ValueId condition;
  bool keeps_if;
  double fill;
  size_t earlier_masks;  ///< How many were added before, and so count only for kept scores.
};

/// scale * product, perhaps selected from, + the sum of the masks
struct Scores {
  const Node* product;
  double scale;
  std::vector<MaskTerm> masks;
  std::optional<Selection> selection;
  bool is_reshaped = false;  ///< Between the product and the masks.
};

/// An attribute is a float32, which would cost a float64 model digits.
bool fits_attribute(double scale, DType dtype) {
  const auto rounded = static_cast<float>(scale);
  return std::isnormal(rounded) && (dtype != DType::Float64 || rounded == scale);
}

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
    const DType dtype = graph_.values[weights].dtype;
    if (!scores || !fits_attribute(scores->scale, dtype) || !keeps_matrix_shape(*scores, weights)) {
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
    rewriter_.set_node_name(node.name + "/mask");
    append_masks(inputs, *scores, dtype);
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

  /// Matches `factor` times `value`.
  std::optional<Scores> match_scores(ValueId value, double factor, int depth) const {
    constexpr int kMaxDepth = 6;
    if (readers_[value] != 1 || depth == kMaxDepth) {
      return std::nullopt;
    }
    if (const Node* product = graph_.producer(value, Op::MatMul)) {
      return Scores{product, factor, {}, {}};
    }
    if (const std::optional<Scaled> scaled = as_scaled(graph_, value)) {
      return match_scores(scaled->value, factor * scaled->factor, depth + 1);
    }
    if (const std::optional<ValueId> flat = before_batch_reshape(value)) {
      std::optional<Scores> scores = match_scores(*flat, factor, depth + 1);
      if (!scores || !scores->masks.empty() || scores->selection) {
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
      } else if (where != nullptr) {
        scores = match_selection(*where, side == 0, factor, depth);
      }
    }
    return scores;
  }

  std::optional<Scores> match_selection(const Node& where, bool keeps_if, double factor,
                                        int depth) const {
    const std::optional<double> fill = scalar_of(graph_, where.inputs[keeps_if ? 2 : 1]);
    std::optional<Scores> scores = match_scores(where.inputs[keeps_if ? 1 : 2], factor, depth + 1);
    if (!fill || !scores || scores->selection) {
      return std::nullopt;
    }
    scores->selection = {where.inputs[0], keeps_if, *fill * factor, scores->masks.size()};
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

  /// Appends the operands `mask`, `keep` and `fill`.
  void append_masks(std::vector<ValueId>& operands, const Scores& scores, DType dtype) const {
    const std::optional<Selection>& selection = scores.selection;
    ValueId keep = kNoValue;
    ValueId fill = kNoValue;
    if (selection) {
      keep = rewriter_.map(selection->condition);
      keep = selection->keeps_if ? keep : rewriter_.elementwise(Op::Not, {keep});
      fill = rewriter_.scalar(selection->fill, dtype);
    }
    ValueId mask = kNoValue;
    for (size_t i = 0; i < scores.masks.size(); ++i) {
      const MaskTerm& term = scores.masks[i];
      ValueId value = rewriter_.map(term.value);
      if (term.factor != 1) {
        value = rewriter_.elementwise(Op::Mul, {value, rewriter_.scalar(term.factor, dtype)});
      }
      mask = mask == kNoValue ? value : rewriter_.elementwise(Op::Add, {mask, value});
      if (selection && i + 1 == selection->earlier_masks) {
        mask = rewriter_.elementwise(Op::Where, {keep, mask, rewriter_.scalar(0, dtype)});
      }
    }
    operands.insert(operands.end(), {mask, keep, fill});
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
