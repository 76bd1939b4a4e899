// Runs a stage of ordinary nodes: finds the plan for the present sizes, then runs its partitions.
#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "schedule/execution.hpp"
#include "schedule/stopwatch.hpp"
#include "schedule/trace.hpp"

namespace tenon::core {
namespace {

/// Where an operand is, as an Argument has it.
struct Location {
  void* data;
  Resident* resident;
};

Location location_of(const Argument& argument) {
  return {const_cast<void*>(argument.data), argument.resident};
}

class PlanRunner : public StageRunner {
 public:
  explicit PlanRunner(const Stage& stage) : stage_(stage), inputs_(stage.inputs.size()) {
    key_.inputs.resize(stage.inputs.size());
    key_.symbols.resize(stage.planner->graph().symbols.size());
  }

  void run(Values& values, Resources& resources) override {
    // Inputs first: one that is also an output is about to name its copy.
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i] = location_of(values[stage_.inputs[i]]);
    }
    if (update_key(values) || !loaded_ || !loaded_->plan) {
      change_plan(values, resources);
    }
    while (!finish(*loaded_, values, resources)) {
      change_plan(values, resources);
    }
  }

 private:
  /// Returns false if a backend was lost. No stage changes its inputs, so it can begin again.
  bool finish(LoadedPlan& loaded, Values& values, Resources& resources) {
    resources.reserve_arena(loaded.plan->arena_bytes);
    const size_t mark = resources.trace != nullptr ? resources.trace->steps.size() : 0;
    try {
      for (size_t i = 0; i < loaded.runners.size(); ++i) {
        if (resources.trace != nullptr) {
          trace_partition(loaded, i, values, resources);
        } else {
          run_partition(loaded, i, values, resources, nullptr);
        }
      }
    } catch (const Error& error) {
      if (error.status() != TENON_DEVICE_LOST ||
          !needs_lost_backend(*loaded.plan, resources.backends)) {
        throw;
      }
      if (resources.trace != nullptr) {
        resources.trace->forget_since(mark);
      }
      return false;
    }
    return true;
  }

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

  void change_plan(Values& values, Resources& resources) {
    const Stopwatch stopwatch;
    if (loaded_) {
      loaded_->runners.clear();
      loaded_->plan.reset();
    }
    bool has_rehearsed = false;
    const auto rehearsal = [&](LoadedPlan& candidate, bool profiles) {
      has_rehearsed = true;
      return rehearse(candidate, profiles, values, resources);
    };
    // By reference, so that finding a plan that is kept allocates nothing.
    load(stage_.planner->plan_for(key_, {&resources.team, &resources.is_cancelled, nullptr},
                                  std::cref(rehearsal)));
    if (has_rehearsed) {
      resources.drop_arenas();  // They have grown to fit the plans that lost.
    }
    if (resources.trace != nullptr) {
      resources.trace->plan_ms += stopwatch.ms();
    }
  }

  /// The list of runners keeps its memory.
  void load(std::shared_ptr<const Plan> plan) {
    if (!loaded_) {
      loaded_.emplace(std::move(plan));
      return;
    }
    loaded_->runners.resize(plan->partitions.size());
    loaded_->plan = std::move(plan);
  }

  std::vector<PartitionRun> rehearse(LoadedPlan& loaded, bool profiles, Values& values,
                                     Resources& resources) {
    // Summoning the workers is part of what a run costs.
    resources.team.dismiss();
    resources.team.enlist_caller();
    resources.reserve_arena(loaded.plan->arena_bytes);
    const Traffic traffic = resources.traffic;
    std::vector<PartitionRun> runs(loaded.runners.size());
    for (size_t i = 0; i < runs.size(); ++i) {
      const Stopwatch stopwatch;
      run_partition(loaded, i, values, resources, profiles ? &runs[i].events : nullptr);
      runs[i].us = stopwatch.ms() * 1000;
    }
    resources.traffic = traffic;
    return runs;
  }

  Location locate(const Plan& plan, ValueId value, const Values& values,
                  const Resources& resources) const {
    const auto [kind, position] = plan.places[value];
    if (kind == Place::Kind::Arena) {
      return {resources.arena.data() + position, nullptr};
    }
    return kind == Place::Kind::Input ? inputs_[position]
                                      : location_of(values[stage_.outputs[position]]);
  }

  /// Returns the bytes of those that a backend with memory of its own is given in the host's.
  uint64_t add_operands(const Plan& plan, std::span<const ValueId> operands, uint32_t user,
                        const Values& values, const Resources& resources) {
    const Backend& backend = resources.backends[user];
    uint64_t host_bytes = 0;
    for (const ValueId value : operands) {
      const auto [data, resident] = locate(plan, value, values, resources);
      if (resident != nullptr && backend.can_read_buffers_of(resident->tensor()->backend())) {
        operands_.push_back(resident->tensor()->memory());
        continue;
      }
      operands_.push_back({resident != nullptr ? resident->on_host(user) : data, nullptr, 0});
      host_bytes += backend.has_own_memory() ? plan.bound->bytes(value) : 0;
    }
    return host_bytes;
  }

  void gather_operands(const Plan& plan, size_t index, const Backend& backend, Values& values,
                       Resources& resources) {
    const std::vector<ValueId>& outputs = plan.placement->partitions[index].outputs;
    for (const ValueId output : outputs) {
      if (const Place& place = plan.places[output]; place.kind == Place::Kind::Output) {
        values.allocate_for(backend, stage_.outputs[place.position], plan.bound->extents(output));
      }
    }
    operands_.clear();
    const uint32_t user = plan.placement->partitions[index].backend;
    const uint64_t read =
        add_operands(plan, plan.partitions[index].inputs, user, values, resources);
    const uint64_t written = add_operands(plan, outputs, user, values, resources);
    resources.traffic.to_device_bytes += read;
    resources.traffic.to_host_bytes += written;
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

  /// Everything before the plugin is called.
  tenon_run prepare(LoadedPlan& loaded, size_t index, Values& values, Resources& resources) {
    const Partition& partition = loaded.plan->placement->partitions[index];
    const CompiledPartition& compiled = loaded.plan->partitions[index];
    const ListedBackend& listed = resources.backends.entries[partition.backend];
    if (!listed.has_run.load(std::memory_order_relaxed)) {
      listed.has_run = true;
    }
    if (!loaded.runners[index]) {
      loaded.runners[index] = listed.backend->create_runner(compiled.program);
    }
    gather_operands(*loaded.plan, index, *listed.backend, values, resources);

    auto run = make_versioned<tenon_run>();
    run.program = compiled.program.handle.get();
    run.runner = loaded.runners[index].get();
    run.inputs = operands_.data();
    run.outputs = operands_.data() + compiled.inputs.size();
    run.workspace = workspace(compiled, partition.backend, resources);
    return run;
  }

  static const Backend& backend_of(const LoadedPlan& loaded, size_t index,
                                   const Resources& resources) {
    return resources.backends[loaded.plan->placement->partitions[index].backend];
  }

  void run_partition(LoadedPlan& loaded, size_t index, Values& values, Resources& resources,
                     std::vector<tenon_event>* events) {
    backend_of(loaded, index, resources)
        .run(prepare(loaded, index, values, resources),
             {&resources.team, &resources.is_cancelled, events});
  }

  void trace_partition(LoadedPlan& loaded, size_t index, Values& values, Resources& resources) {
    const Backend& backend = backend_of(loaded, index, resources);
    const tenon_run run = prepare(loaded, index, values, resources);
    std::vector<tenon_event> events;
    events.reserve(loaded.plan->placement->partitions[index].nodes.size());
    const double start_ms = resources.trace->clock.ms();
    backend.run(run, {&resources.team, &resources.is_cancelled, &events});
    resources.trace->record(&stage_, *loaded.plan, index, backend, events, start_ms);
  }

  const Stage& stage_;
  PlanKey key_;
  std::optional<LoadedPlan> loaded_;
  std::vector<Location> inputs_;
  std::vector<tenon_memory> operands_;
};

}  // namespace

std::unique_ptr<StageRunner> make_plan_runner(const Stage& stage) {
  return std::make_unique<PlanRunner>(stage);
}

}  // namespace tenon::core
