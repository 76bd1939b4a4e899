// Runs a stage of ordinary nodes: finds the plan for the present sizes, then runs its partitions.
#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "schedule/execution.hpp"
#include "schedule/stopwatch.hpp"
#include "schedule/trace.hpp"

namespace tenon::core {
namespace {

class PlanRunner : public StageRunner {
 public:
  explicit PlanRunner(const Stage& stage)
      : stage_(stage), inputs_(stage.inputs.size()), outputs_(stage.outputs.size()) {
    key_.inputs.resize(stage.inputs.size());
    key_.symbols.resize(stage.planner->graph().symbols.size());
  }

  void run(Values& values, Resources& resources) override {
    if (update_key(values) || !plan_) {
      change_plan(resources);
    }
    // Inputs first: one that is also an output is about to name its copy.
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i] = const_cast<void*>(values[stage_.inputs[i]].data);
    }
    const BoundGraph& bound = *plan_->bound;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i] = values.allocate(stage_.outputs[i], bound.extents(bound.graph().outputs[i]));
    }
    resources.arena.reserve(plan_->arena_bytes);
    for (size_t i = 0; i < plan_->partitions.size(); ++i) {
      run_partition(i, resources);
    }
  }

 private:
  /// Returns whether it changed.
  bool update_key(const Values& values) {
    bool has_changed = false;
    for (size_t i = 0; i < stage_.inputs.size(); ++i) {
      if (const Extents& extents = values[stage_.inputs[i]].extents; extents != key_.inputs[i]) {
        key_.inputs[i] = extents;
        has_changed = true;
      }
    }
    for (const SymbolId symbol : stage_.symbols) {
      const int64_t value = values.read(values.graph().symbols[symbol]);
      has_changed |= std::exchange(key_.symbols[symbol], value) != value;
    }
    return has_changed;
  }

  void change_plan(Resources& resources) {
    const Stopwatch stopwatch;
    runners_.clear();
    plan_.reset();
    plan_ = stage_.planner->plan_for(key_, {&resources.team, &resources.is_cancelled, nullptr});
    runners_.resize(plan_->partitions.size());
    if (resources.trace != nullptr) {
      resources.trace->plan_ms += stopwatch.ms();
    }
  }

  void add_operands(std::span<const ValueId> values, const Resources& resources) {
    for (const ValueId value : values) {
      const Place& place = plan_->places[value];
      void* data = place.kind == Place::Kind::Arena   ? resources.arena.data() + place.position
                   : place.kind == Place::Kind::Input ? inputs_[place.position]
                                                      : outputs_[place.position];
      operands_.push_back({data, nullptr, 0});
    }
  }

  static tenon_memory workspace(const CompiledPartition& compiled, uint32_t backend,
                                Resources& resources) {
    if (!resources.backends[backend].has_buffers()) {
      return {resources.arena.data() + compiled.workspace_offset, nullptr, 0};
    }
    Resources::DeviceArena& arena = resources.device_arenas[backend];
    if (const uint64_t bytes = compiled.program.workspace_bytes; bytes > arena.bytes) {
      arena = {};
      arena = {resources.backends[backend].create_buffer(bytes), bytes};
    }
    return {nullptr, arena.buffer.get(), 0};
  }

  void run_partition(size_t index, Resources& resources) {
    const Partition& partition = plan_->placement->partitions[index];
    const CompiledPartition& compiled = plan_->partitions[index];
    const ListedBackend& listed = resources.backends.entries[partition.backend];
    const Backend& backend = *listed.backend;
    if (!listed.has_run.load(std::memory_order_relaxed)) {
      listed.has_run = true;
    }
    if (!runners_[index]) {
      runners_[index] = backend.create_runner(compiled.program);
    }
    operands_.clear();
    add_operands(compiled.inputs, resources);
    add_operands(partition.outputs, resources);

    auto run = make_versioned<tenon_run>();
    run.program = compiled.program.handle.get();
    run.runner = runners_[index].get();
    run.inputs = operands_.data();
    run.outputs = operands_.data() + compiled.inputs.size();
    run.workspace = workspace(compiled, partition.backend, resources);
    if (resources.trace == nullptr) {
      backend.run(run, {&resources.team, &resources.is_cancelled, nullptr});
      return;
    }
    std::vector<tenon_event> events;
    events.reserve(partition.nodes.size());
    const double start_ms = resources.trace->clock.ms();
    backend.run(run, {&resources.team, &resources.is_cancelled, &events});
    resources.trace->record(&stage_, *plan_, index, backend, events, start_ms);
  }

  const Stage& stage_;
  PlanKey key_;
  std::shared_ptr<const Plan> plan_;
  std::vector<std::shared_ptr<tenon_runner>> runners_;  ///< By partition; they go before the plan.
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<tenon_memory> operands_;
};

}  // namespace

std::unique_ptr<StageRunner> make_plan_runner(const Stage& stage) {
  return std::make_unique<PlanRunner>(stage);
}

}  // namespace tenon::core
