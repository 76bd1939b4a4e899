// One session's state for running a function. Nothing here allocates once sizes repeat.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "memory/buffer.hpp"
#include "schedule/function.hpp"
#include "schedule/resident.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {

class Trace;

/// What all the stages of a session share. No stage leaves anything in the arenas.
struct Resources {
  explicit Resources(const BackendList& list)
      : backends(list),
        team(list.power.threads, list.power.binding()),
        device_arenas(list.size()) {}

  struct DeviceArena {
    std::shared_ptr<tenon_buffer> buffer;
    uint64_t bytes = 0;
  };

  void reserve_arena(size_t bytes) { arena.reserve(bytes, backends.budget); }

  void drop_arenas() {
    arena = {};
    device_arenas.assign(backends.size(), {});
  }

  const BackendList& backends;
  ThreadTeam team;
  Buffer arena;
  std::vector<DeviceArena> device_arenas;  ///< By backend.
  std::atomic<bool> is_cancelled{false};
  Traffic traffic;
  Trace* trace = nullptr;
};

/// A tensor whose type the graph gives.
struct Argument {
  const void* data = nullptr;  ///< Null while it is on a device.
  Extents extents;
  Resident* resident = nullptr;  ///< Null unless it is on a device.

  void point_at(Resident& holder) {
    data = holder.tensor()->memory().data;
    resident = holder.tensor()->is_on_device() ? &holder : nullptr;
  }

  const void* on_host() const { return resident != nullptr ? resident->on_host() : data; }
};

/// The values of a function that outlast a stage.
class Values {
 public:
  explicit Values(const Function& function);

  const Graph& graph() const { return graph_; }
  const Argument& operator[](ValueId value) const { return arguments_[value]; }

  /// Takes the function's inputs, whose data may be results of its previous run.
  void begin(std::span<const Argument> inputs);

  /// Gives a value these extents and memory, and returns that.
  std::byte* allocate(ValueId value, std::span<const int64_t> extents);

  /// Likewise for a result of `writer`, which stays in that backend's memory if it has a keeper.
  void allocate_for(const Backend& writer, ValueId value, std::span<const int64_t> extents);

  /// Null unless it is an output that the app wants as a device tensor.
  Resident*& keeper(ValueId value) { return keepers_[value]; }

  /// Copies `source` into a value's memory.
  void assign(ValueId value, const Argument& source);

  /// Adds `row` along a first axis, which `rows` have had so far.
  void append_row(ValueId value, int64_t rows, const Argument& row);

  int64_t read(const Symbol& symbol) const;

  /// The memory held, with or without that of the function's outputs.
  size_t held_bytes(bool counts_outputs) const;
  void hand_over(std::span<const Argument> inputs, std::vector<Buffer>& taken);

 private:
  size_t bytes(ValueId value, std::span<const int64_t> extents) const;
  Buffer& buffer(ValueId value) { return buffers_[slots_.of_value[value]]; }

  const Graph& graph_;
  const Slots& slots_;
  const Budget& budget_;
  std::vector<Argument> arguments_;  ///< By value.
  std::vector<Resident*> keepers_;   ///< By value.
  std::vector<Buffer> buffers_;      ///< By slot.
  /// By slot of an output: takes the buffer's place while that is being read as an input.
  std::vector<std::pair<uint32_t, Buffer>> spares_;
};

/// Runs one stage, time after time.
class StageRunner {
 public:
  virtual ~StageRunner() = default;
  virtual void run(Values& values, Resources& resources) = 0;

  /// The memory held by the bodies of an If or a Loop.
  virtual size_t held_bytes() const { return 0; }
};

std::unique_ptr<StageRunner> make_plan_runner(const Stage& stage);
std::unique_ptr<StageRunner> make_control_runner(const Stage& stage);

class Execution {
 public:
  explicit Execution(const Function& function);

  void run(std::span<const Argument> inputs, Resources& resources);

  /// Valid until the next run, to which it may be an input.
  const Argument& output(size_t index) const { return values_[values_.graph().outputs[index]]; }

  Resident*& keeper(size_t output) { return values_.keeper(values_.graph().outputs[output]); }

  /// The memory held for values that outlast a stage, here and in bodies.
  size_t held_bytes(bool counts_outputs) const;

  /// Gives up the memory of earlier outputs in which `inputs` lie, so that it may be destroyed.
  void hand_over(std::span<const Argument> inputs, std::vector<Buffer>& taken) {
    values_.hand_over(inputs, taken);
  }

 private:
  Values values_;
  std::vector<std::unique_ptr<StageRunner>> stages_;
};

}  // namespace tenon::core
