#include "schedule/trace.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "schedule/float_returns.hpp"

namespace tenon::core {
namespace {

std::string precision_name(DType dtype) {
  switch (dtype) {
    case DType::Float32:
      return "fp32";
    case DType::Float64:
      return "fp64";
    case DType::Float16:
      return "fp16";
    case DType::BFloat16:
      return "bf16";
    default:
      return std::string(name_of(dtype));
  }
}

double count_flops(const BoundGraph& bound, const Node& node) {
  const auto count = [&](ValueId id) {
    return static_cast<double>(element_count(bound.extents(id)));
  };
  const auto per_filter = [&] {
    return count(node.inputs[1]) / std::max<double>(1, bound.extents(node.inputs[1])[0]);
  };
  switch (node.op) {
    case Op::Conv:
    case Op::IntegerConv:
      return 2 * count(node.outputs[0]) * per_filter();
    case Op::ConvTranspose:
      return 2 * count(node.inputs[0]) * per_filter();
    case Op::MatMul:
    case Op::IntegerMatMul: {
      const Extents& a = bound.extents(node.inputs[0]);
      return 2 * count(node.outputs[0]) * a[a.size() - (node.flag("transpose_a") ? 2 : 1)];
    }
    case Op::Attention: {
      const Extents& key = bound.extents(node.inputs[1]);
      const double columns = bound.extents(node.outputs[0]).back();
      const double rows = count(node.outputs[0]) / std::max(columns, 1.0);
      return 2 * rows * key[key.size() - 2] * (key.back() + columns);
    }
    case Op::Rnn:
    case Op::Gru:
    case Op::Lstm: {
      const Extents& x = bound.extents(node.inputs[0]);
      return 2.0 * x[0] * x[1] * (count(node.inputs[1]) + count(node.inputs[2]));
    }
    default:
      return 0;
  }
}

/// For each node of a partition, how many steps share its work.
std::vector<size_t> count_steps(const Partition& partition,
                                std::span<const StepDescription> steps) {
  std::vector<size_t> counts(partition.nodes.size());
  for (const StepDescription& step : steps) {
    for (const uint32_t index : step.nodes) {
      if (index >= counts.size()) {
        throw Error(TENON_FAILED, "a plugin describes a step with a node that it was not given");
      }
      ++counts[index];
    }
  }
  return counts;
}

TracedStep summarize(const Plan& plan, const Partition& partition, const StepDescription& described,
                     std::span<const size_t> step_counts) {
  const BoundGraph& bound = *plan.bound;
  TracedStep step;
  step.backend = partition.backend;
  step.kernel = described.kernel;
  step.precision = precision_name(described.precision);

  // A value that the step both writes and reads stays inside it.
  std::set<ValueId> written;
  std::set<ValueId> read;
  std::vector<NodeId> nodes;
  for (const uint32_t index : described.nodes) {
    const NodeId id = partition.nodes[index];
    const Node& node = bound.graph().nodes[id];
    nodes.push_back(id);
    step.nodes.push_back(node.name);
    step.ops.push_back(node.op);
    if (const auto& replaced = bound.graph().replaced; replaced && replaced->contains(node.name)) {
      std::ranges::copy_if(
          replaced->at(node.name), std::back_inserter(step.replaces),
          [&](const std::string& name) { return std::ranges::count(step.replaces, name) == 0; });
    }
    step.shape = bound.extents(node.outputs[0]);
    step.flops += count_flops(bound, node) / static_cast<double>(step_counts[index]);
    read.insert(node.inputs.begin(), node.inputs.end());
    written.insert(node.outputs.begin(), node.outputs.end());

    const auto refusals = plan.refusals.find(plan.placement->lowering.origins[id].subject);
    for (const Refusal& refusal :
         refusals == plan.refusals.end() ? std::vector<Refusal>() : refusals->second) {
      if (std::ranges::count(step.declined, refusal) == 0) {
        step.declined.push_back(refusal);
      }
    }
  }
  step.returns_to_float = explain_float_return(plan, nodes);
  std::vector<ValueId> moved;
  std::ranges::set_symmetric_difference(read, written, std::back_inserter(moved));
  for (const ValueId value : moved) {
    step.bytes += value == kNoValue ? 0 : bound.bytes(value);
  }
  return step;
}

std::vector<StepDescription> as_one_step(const Partition& partition) {
  StepDescription step{"undescribed", DType{}, std::vector<uint32_t>(partition.nodes.size())};
  std::iota(step.nodes.begin(), step.nodes.end(), 0);
  return {std::move(step)};
}

}  // namespace

void Trace::record(const void* stage, const Plan& plan, size_t partition, const Backend& backend,
                   std::span<const tenon_event> events, double start_ms) {
  const double ms = clock.ms() - start_ms;
  const Program& program = plan.partitions[partition].program;
  const Partition& nodes = plan.placement->partitions[partition];
  partitions_.emplace(stage, partition);
  arena_bytes = std::max(arena_bytes, plan.arena_bytes);
  for (const std::shared_ptr<const PackedWeights>& packed : program.weights) {
    packed_bytes += weights_.insert(packed).second ? packed->bytes : 0;
  }

  const std::vector<StepDescription> described =
      backend.describe(program).value_or(as_one_step(nodes));
  const std::vector<size_t> step_counts = count_steps(nodes, described);
  std::vector<double> times(described.size(), events.empty() && described.size() == 1 ? ms : 0);
  std::vector<double> starts(described.size(), start_ms);
  for (const tenon_event& event : std::views::reverse(events)) {
    if (event.step < times.size()) {
      starts[event.step] = start_ms + static_cast<double>(event.start_ns) * 1e-6;
      times[event.step] += static_cast<double>(event.duration_ns) * 1e-6;
    }
  }
  for (size_t i = 0; i < described.size(); ++i) {
    const auto [entry, is_new] =
        index_of_step_.try_emplace({stage, partition, i, described[i].kernel}, steps.size());
    if (is_new) {
      steps.push_back(summarize(plan, nodes, described[i], step_counts));
      steps.back().start_ms = starts[i];
    }
    steps[entry->second].ms += times[i];
    ++steps[entry->second].calls;
  }
}

}  // namespace tenon::core
