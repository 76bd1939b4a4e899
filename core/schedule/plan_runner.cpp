// Runs a stage of ordinary nodes: finds the plan for the present sizes, then runs its partitions.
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
    if (update_key(values) || !plan_) {
      change_plan(resources);
    }
    // Inputs first: one that is also an output is about to name its copy.
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i] = location_of(values[stage_.inputs[i]]);
    }
    while (!run_partitions(values, resources)) {
      change_plan(resources);
    }
  }

 private:
  /// Returns false if a backend was lost. No stage changes its inputs, so it can begin again.
  bool run_partitions(Values& values, Resources& resources) {
    resources.arena.reserve(plan_->arena_bytes);
    try {
      for (size_t i = 0; i < plan_->partitions.size(); ++i) {
        run_partition(i, values, resources);
      }
    } catch (const Error& error) {
      if (error.status() != TENON_DEVICE_LOST || !needs_lost_backend(*plan_, resources.backends)) {
        throw;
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

  Location locate(ValueId value, const Values& values, const Resources& resources) const {
    const auto [kind, position] = plan_->places[value];
    if (kind == Place::Kind::Arena) {
      return {resources.arena.data() + position, nullptr};
    }
    return kind == Place::Kind::Input ? inputs_[position]
                                      : location_of(values[stage_.outputs[position]]);
  }

  /// Returns the bytes of those that a backend with memory of its own is given in the host's.
  uint64_t add_operands(std::span<const ValueId> operands, uint32_t user, const Values& values,
                        const Resources& resources) {
    const Backend& backend = resources.backends[user];
    uint64_t host_bytes = 0;
    for (const ValueId value : operands) {
      const auto [data, resident] = locate(value, values, resources);
      if (resident != nullptr && backend.can_read_buffers_of(resident->tensor()->backend())) {
        operands_.push_back(resident->tensor()->memory());
        continue;
      }
      operands_.push_back({resident != nullptr ? resident->on_host(user) : data, nullptr, 0});
      host_bytes += backend.has_buffers() ? plan_->bound->bytes(value) : 0;
    }
    return host_bytes;
  }

  void gather_operands(size_t index, const Backend& backend, Values& values, Resources& resources) {
    const std::vector<ValueId>& outputs = plan_->placement->partitions[index].outputs;
    for (const ValueId output : outputs) {
      if (const Place& place = plan_->places[output]; place.kind == Place::Kind::Output) {
        values.allocate_for(backend, stage_.outputs[place.position], plan_->bound->extents(output));
      }
    }
    operands_.clear();
    const uint32_t user = plan_->placement->partitions[index].backend;
    const uint64_t read = add_operands(plan_->partitions[index].inputs, user, values, resources);
    const uint64_t written = add_operands(outputs, user, values, resources);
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

  void run_partition(size_t index, Values& values, Resources& resources) {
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
    gather_operands(index, backend, values, resources);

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
  std::vector<Location> inputs_;
  std::vector<tenon_memory> operands_;
};

}  // namespace

std::unique_ptr<StageRunner> make_plan_runner(const Stage& stage) {
  return std::make_unique<PlanRunner>(stage);
}

}  // namespace tenon::core
