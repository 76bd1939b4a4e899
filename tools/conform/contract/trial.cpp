#include "trial.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <tenon/sdk/half.hpp>

#include "graph/errors.hpp"

namespace tenon::conform::contract {
namespace {

constexpr double kLargestHalf = 65504;

void round_to_half(Tensor& tensor) {
  if (tensor.dtype() != DType::Float32) {
    return;
  }
  Tensor rounded(DType::Float32, tensor.extents());
  std::transform(tensor.data<float>(), tensor.data<float>() + tensor.count(),
                 rounded.mutable_data<float>(),
                 [](float number) { return static_cast<float>(Float16(number)); });
  tensor = std::move(rounded);
}

/// It keeps a mask's effect, and leaves room for sums.
void make_finite(Tensor& tensor) {
  constexpr double kLargeEnough = 1e4;
  if (!is_float(tensor.dtype())) {
    return;
  }
  std::vector<double> numbers(tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double number = tensor.as_double(i);
    numbers[i] = std::abs(number) <= kLargestHalf ? number : std::copysign(kLargeEnough, number);
  }
  tensor = Tensor::from_doubles(tensor.dtype(), tensor.extents(), numbers);
}

using Change = void (*)(Tensor&);

/// Scales are left alone: they are no operands of a device's arithmetic, and may be tiny.
void change_constants(Graph& graph, Change change) {
  for (Node& node : graph.nodes) {
    const bool has_scales = node.op == Op::Quantize || node.op == Op::Dequantize;
    for (const ValueId input : std::span(node.inputs).first(has_scales ? 1 : node.inputs.size())) {
      if (input != core::kNoValue && graph.values[input].constant) {
        change(*graph.values[input].constant);
      }
    }
    for (std::shared_ptr<const Graph>& body : node.bodies) {
      Graph changed = *body;
      change_constants(changed, change);
      body = std::make_shared<const Graph>(std::move(changed));
    }
  }
}

void change_operands(Case& drawn, Change change) {
  change_constants(drawn.graph, change);
  for (std::vector<Tensor>& inputs : drawn.runs) {
    std::ranges::for_each(inputs, change);
  }
}

/// A device that may hold float32 values in float16 rounds them even in a node that must be exact,
/// so it is given only numbers that rounding leaves as they are.
Case pose(Case drawn, const Setup& setup) {
  if (setup.is_finite_only()) {
    change_operands(drawn, make_finite);
  }
  if (setup.arithmetic() == DType::Float16) {
    change_operands(drawn, round_to_half);
  }
  return drawn;
}

/// Whether lowering added it, to change a layout or to copy an output.
bool is_added(const Sighting& node) {
  return node.name.ends_with("/layout") || node.name.ends_with("/copy");
}

}  // namespace

Treatment Trial::treatment(std::string description) const {
  return {std::move(description), &setup_.shared(), setup_.usual_conditions()};
}

void Trial::undergo(const Treatment& treatment) {
  if (!posed_) {
    posed_ = pose(drawn_, setup_);
  }
  StandIn stand_in(posed_->graph, setup_.device().layout, treatment);
  for (size_t run = 0; run < posed_->runs.size(); ++run) {
    try {
      const std::vector<Tensor> outputs = stand_in.run(posed_->runs[run]);
      if (!stand_in.computed().empty() && setup_.candidate().target.empty()) {
        judge(run, outputs);
      }
    } catch (const Fault& found) {
      const std::string which = posed_->runs.size() > 1 ? fmt::format(", run {}", run) : "";
      std::string detail = fmt::format("{}{}: {}\nThe plugin was given:\n{}", treatment.description,
                                       which, found.what(), stand_in.listing());
      detail.pop_back();
      throw Fault(found.word(), detail);
    }
  }
  require_part(stand_in);
}

void Trial::judge(size_t run, const std::vector<Tensor>& outputs) {
  if (!judge_) {
    judge_.emplace(reference_, *posed_, setup_.arithmetic());
    if (setup_.is_finite_only()) {
      const bool is_half = setup_.arithmetic() == DType::Float16;
      judge_->excuse_beyond(is_half ? kLargestHalf : std::numeric_limits<float>::max());
    }
  }
  const Graph& graph = posed_->graph;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto mismatch = judge_->expected(run)[i].mismatch(outputs[i])) {
      throw fault("wrong-result", "output {} (\"{}\"): {}", i, graph.values[graph.outputs[i]].name,
                  *mismatch);
    }
  }
}

void Trial::require_part(const StandIn& stand_in) const {
  const std::vector<Node>& nodes = posed_->graph.nodes;
  const bool is_lone = nodes.size() == 1 && !nodes.front().is_control();
  const auto counts = [&](const Sighting& node) {
    return !is_added(node) && (!is_lone || node.is_quantized == nodes.front().is_quantized());
  };
  if (std::ranges::any_of(stand_in.computed(), counts)) {
    return;
  }
  const auto refused = std::ranges::find_if(stand_in.declined(), counts);
  throw Declined(refused != stand_in.declined().end()
                     ? refused->refusal
                     : "the core leaves no node of this case to a plugin");
}

}  // namespace tenon::conform::contract
