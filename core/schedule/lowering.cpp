// A value may be stored with its axes in any order, and is transposed only when a reader needs
// another. Layouts therefore spread through the nodes that do not care, and transposes that would
// cancel, the model's own among them, are never made.
#include "schedule/lowering.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "graph/decompositions.hpp"
#include "graph/quantization.hpp"
#include "graph/rewriter.hpp"
#include "schedule/layout.hpp"

namespace tenon::core {
namespace {

struct Form {
  AxisOrder order;
  ValueId stored;
};

class Lowerer : private Rewriter {
 public:
  Lowerer(const Graph& graph, std::span<const Choice> choices, std::span<const uint32_t> layouts,
          Evaluator& evaluator)
      : Rewriter(graph, &evaluator),
        choices_(choices),
        layouts_(layouts),
        forms_(graph.values.size()) {
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      const uint32_t backend = choices[id].backend;
      if (has_layout(graph.nodes[id]) && layouts[backend] == TENON_LAYOUT_CHANNELS_LAST) {
        converted_.emplace(backend, rank_of(graph.nodes[id].inputs[0]));
      }
    }
  }

  Lowering run() && {
    for (NodeId id = 0; id < source().nodes.size(); ++id) {
      lower_node(id);
    }
    std::vector<bool> is_taken;
    for (const ValueId old_output : source().outputs) {
      ValueId value = form(old_output, natural_order(rank_of(old_output)), 0);
      is_taken.resize(graph_.values.size());
      if (is_taken[value] || graph_.values[value].producer == kNoNode ||
          graph_.producer(value, Op::Sizes) != nullptr) {
        value = duplicate(value, old_output);
      } else {
        is_taken[value] = true;
      }
      output(value);
    }
    Lowering lowering{std::move(graph_), {}};
    for (const NodeId id : remove_dead_nodes(lowering.graph)) {
      lowering.origins.push_back(origins_[id]);
    }
    return lowering;
  }

 private:
  size_t rank_of(ValueId old_value) const { return source().values[old_value].shape.size(); }

  /// Attributes the nodes added since the last call.
  void credit(Subject subject, uint32_t least_backend) {
    const uint32_t backend = std::max(choices_[subject].backend, least_backend);
    origins_.resize(graph_.nodes.size(), {subject, backend, choices_[subject].is_dequantized,
                                          subject >= source().nodes.size()});
  }

  Subject subject_of_value(ValueId old_value) const {
    return static_cast<Subject>(source().nodes.size() + old_value);
  }

  ValueId duplicate(ValueId value, ValueId old_value) {
    const TensorType type{dtype(value), shape(value)};
    Node node{Op::Reshape, source().values[old_value].name + "/copy", {value}, {}, {}, {}};
    node.attributes = {attribute::integers("shape", type.shape)};
    const ValueId result = append(std::move(node), {type}).front();
    credit(subject_of_value(old_value), 0);
    return result;
  }

  /// The first is the one that the value's producer made.
  std::vector<Form>& forms_of(ValueId old_value) {
    if (forms_[old_value].empty()) {
      forms_[old_value].push_back({natural_order(rank_of(old_value)), map(old_value)});
    }
    return forms_[old_value];
  }

  /// A backend that brings in a layout does the transposes to and from it.
  ValueId form(ValueId old_value, const AxisOrder& order, uint32_t reader) {
    std::vector<Form>& forms = forms_of(old_value);
    if (const auto found = std::ranges::find(forms, order, &Form::order); found != forms.end()) {
      return found->stored;
    }
    const Value& value = source().values[old_value];
    const bool leaves_layout = !std::ranges::is_sorted(forms.front().order);
    const bool is_models_own = source().producer(old_value, Op::Transpose) != nullptr;
    set_node_name(is_models_own ? value.name : value.name + "/layout");
    set_folds_weights(true);
    const ValueId stored =
        transpose(forms.front().stored, compose(inverse(forms.front().order), order));
    set_folds_weights(false);
    credit(subject_of_value(old_value), leaves_layout ? choices_[value.producer].backend : reader);
    forms.push_back({order, stored});
    return stored;
  }

  /// The order of the first operand that is as large as any and is stored in an order of its own.
  std::optional<AxisOrder> inherited_order(const Node& node) {
    const auto size_class = [&](ValueId value) {
      const Shape& shape = source().values[value].shape;
      return std::ranges::count_if(shape, [](const Dim& extent) { return extent != 1; });
    };
    std::optional<AxisOrder> order;
    ptrdiff_t largest = -1;
    for (const ValueId input : node.inputs) {
      if (input == kNoValue || source().values[input].constant) {
        continue;
      }
      const AxisOrder& stored = forms_of(input).front().order;
      if (size_class(input) > largest || (size_class(input) == largest && !order)) {
        largest = size_class(input);
        order = std::ranges::is_sorted(stored) ? std::nullopt : std::optional(stored);
      }
    }
    return order;
  }

  std::vector<ValueId> add_as_chosen(Node node, std::vector<ValueId> inputs, Choice choice) {
    if (!choice.is_dequantized) {
      return choice.is_decomposed ? std::vector{decompose(*this, node, inputs)}
                                  : add_like(node, std::move(inputs));
    }
    const Quantizations meanings = std::exchange(node.quantizations, {});
    set_folds_weights(true);
    set_dequantizes_weights(true);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (meanings[i] != nullptr) {
        inputs[i] = add_conversion(*this, Op::Dequantize, inputs[i], *meanings[i]);
      }
    }
    set_dequantizes_weights(false);
    set_folds_weights(false);
    choice.is_dequantized = false;
    const ValueId real = add_as_chosen(std::move(node), std::move(inputs), choice).front();
    return {meanings.back() ? add_conversion(*this, Op::Quantize, real, *meanings.back()) : real};
  }

  void lower_node(NodeId id) {
    Node node = source().nodes[id];
    const uint32_t backend = choices_[id].backend;
    const bool may_reorder = converted_.contains({backend, rank_of(node.outputs[0])});
    if (node.op == Op::Transpose && may_reorder) {
      const Form input = forms_of(node.inputs[0]).front();
      const AxisOrder permutation = to_extents(node.integers("permutation"));
      forms_[node.outputs[0]] = {{compose(inverse(permutation), input.order), input.stored}};
      return;
    }

    std::optional<AxisOrder> order;
    size_t reordered_inputs = 0;
    if (has_layout(node) && layouts_[backend] != TENON_LAYOUT_ANY) {
      const bool wants_last = layouts_[backend] == TENON_LAYOUT_CHANNELS_LAST;
      if (wants_last != node.flag("channels_last")) {
        const AxisOrder to_last = channels_last_order(rank_of(node.inputs[0]));
        order = wants_last ? to_last : inverse(to_last);
        node.attribute("channels_last") = attribute::flag("channels_last", wants_last);
        reordered_inputs = 1;
      }
    } else if (may_reorder && works_in_any_order(node)) {
      order = inherited_order(node);
      if (order) {
        node.attributes = reorder_attributes(node, *order);
        reordered_inputs = node.op == Op::Pad ? 1 : node.inputs.size();
      }
    }

    std::vector<ValueId> inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != kNoValue) {
        inputs[i] = form(
            inputs[i], i < reordered_inputs ? *order : natural_order(rank_of(inputs[i])), backend);
      }
    }
    set_node_name(node.name);
    const std::vector<ValueId> results = add_as_chosen(node, std::move(inputs), choices_[id]);
    credit(id, 0);
    for (size_t i = 0; i < results.size(); ++i) {
      forms_[node.outputs[i]] = {{order.value_or(natural_order(rank(results[i]))), results[i]}};
    }
  }

  std::span<const Choice> choices_;
  std::span<const uint32_t> layouts_;
  std::vector<std::vector<Form>> forms_;  ///< By old value.
  /// The backends and ranks that have nodes with channels last. Other tensors keep their order.
  std::set<std::pair<uint32_t, size_t>> converted_;
  std::vector<Origin> origins_;
};

}  // namespace

Lowering lower(const Graph& graph, std::span<const Choice> choices,
               std::span<const uint32_t> layouts, Evaluator& evaluator) {
  return Lowerer(graph, choices, layouts, evaluator).run();
}

}  // namespace tenon::core
