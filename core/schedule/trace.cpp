#include "schedule/trace.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include <tenon/sdk/cost.hpp>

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

TracedStep summarize(const Plan& plan, const Partition& partition, const tenon_graph& view,
                     const StepDescription& described, std::span<const size_t> step_counts) {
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
    step.flops += sdk::count_flops({view, index}) / static_cast<double>(step_counts[index]);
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

double to_ms(uint64_t ns) {
  return static_cast<double>(ns) * 1e-6;
}

/// A step's kernels, from the start of its partition.
struct Interval {
  std::optional<double> start_ms;
  double ms = 0;
};

/// An only step that the plugin did not time is taken to have lasted `whole_ms`.
std::vector<Interval> time_steps(size_t count, std::span<const tenon_event> events,
                                 double whole_ms) {
  std::vector<Interval> intervals(count);
  if (count == 1 && std::ranges::count(events, TENON_EVENT_KERNEL, &tenon_event::kind) == 0) {
    intervals[0].ms = whole_ms;
  }
  for (const tenon_event& event : events) {
    if (event.kind == TENON_EVENT_KERNEL && event.step < count) {
      Interval& interval = intervals[event.step];
      const double start_ms = to_ms(event.start_ns);
      interval.start_ms = std::min(interval.start_ms.value_or(start_ms), start_ms);
      interval.ms += to_ms(event.duration_ns);
    }
  }
  return intervals;
}

}  // namespace

void Trace::record(const void* stage, const Plan& plan, size_t partition, const Backend& backend,
                   std::span<const tenon_event> events, double start_ms) {
  const double ms = clock.ms() - start_ms;
  const Program& program = plan.partitions[partition].program;
  const Partition& nodes = plan.placement->partitions[partition];
  partitions_.emplace(stage, partition);
  if (plan.decision && std::ranges::count(decisions, plan.decision) == 0) {
    decisions.push_back(plan.decision);
  }
  arena_bytes = std::max(arena_bytes, plan.arena_bytes);
  for (const std::shared_ptr<const PackedWeights>& packed : program.weights) {
    packed_bytes += weights_.insert(packed).second ? packed->bytes : 0;
  }

  const std::vector<StepDescription> described =
      backend.describe(program).value_or(as_one_step(nodes));
  const std::vector<size_t> step_counts = count_steps(nodes, described);
  const double transfer_ms = record_spans(nodes.backend, events, start_ms);
  const std::vector<Interval> intervals =
      time_steps(described.size(), events, std::max(ms - transfer_ms, 0.0));
  std::optional<GraphView> view;
  for (size_t i = 0; i < described.size(); ++i) {
    const auto [entry, is_new] =
        index_of_step_.try_emplace({stage, partition, i, described[i].kernel}, steps.size());
    if (is_new) {
      if (!view) {
        view.emplace(*plan.bound, nodes.nodes, nodes.outputs);
      }
      steps.push_back(summarize(plan, nodes, view->graph(), described[i], step_counts));
      steps.back().start_ms = start_ms + intervals[i].start_ms.value_or(0);
    }
    steps[entry->second].ms += intervals[i].ms;
    ++steps[entry->second].calls;
    times[nodes.backend].kernel_ms += intervals[i].ms;
  }
}

void Trace::forget_since(size_t count) {
  for (const auto& [key, index] : index_of_step_) {
    if (index >= count) {
      partitions_.erase({std::get<0>(key), std::get<1>(key)});
    }
  }
  std::erase_if(index_of_step_, [&](const auto& entry) { return entry.second >= count; });
  steps.resize(count);
}

void Trace::record_transfer(uint32_t backend, double start_ms) {
  add_span({TENON_EVENT_TRANSFER, backend, start_ms, clock.ms() - start_ms});
}

void Trace::add_span(const TracedSpan& span) {
  constexpr size_t kMostSpans = 1000;
  BackendTimes& sums = times[span.backend];
  (span.kind == TENON_EVENT_WAIT ? sums.wait_ms : sums.transfer_ms) += span.ms;
  if (spans.size() < kMostSpans) {
    spans.push_back(span);
  }
}

double Trace::record_spans(uint32_t backend, std::span<const tenon_event> events, double start_ms) {
  BackendTimes& sums = times[backend];
  const double transfers_before = sums.transfer_ms;
  for (const tenon_event& event : events) {
    const double ms = to_ms(event.duration_ns);
    if (event.kind == TENON_EVENT_TRANSFER || event.kind == TENON_EVENT_WAIT) {
      add_span({event.kind, backend, start_ms + to_ms(event.start_ns), ms});
    } else if (event.kind == TENON_EVENT_KERNEL && event.step == TENON_NO_STEP) {
      sums.kernel_ms += ms;
    }
  }
  return sums.transfer_ms - transfers_before;
}

}  // namespace tenon::core
