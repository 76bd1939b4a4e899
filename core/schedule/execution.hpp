// One session's state for running a function. Nothing here allocates once sizes repeat.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "memory/buffer.hpp"
#include "schedule/function.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {

class Trace;

/// What all the stages of a session share. No stage leaves anything in the arenas.
struct Resources {
  explicit Resources(const BackendList& list)
      : backends(list), team(list.threads), device_arenas(list.size()) {}

  struct DeviceArena {
    std::shared_ptr<tenon_buffer> buffer;
    uint64_t bytes = 0;
  };

  const BackendList& backends;
  ThreadTeam team;
  Buffer arena;
  std::vector<DeviceArena> device_arenas;  ///< By backend.
  std::atomic<bool> is_cancelled{false};
  Trace* trace = nullptr;
};

/// A tensor whose type the graph gives.
struct Argument {
  const void* data = nullptr;
  Extents extents;
};

/// The values of a function that outlast a stage.
class Values {
 public:
  explicit Values(const Graph& graph);

  const Graph& graph() const { return graph_; }
  const Argument& operator[](ValueId value) const { return entries_[value].argument; }

  /// Takes the function's inputs, whose data may be results of its previous run.
  void begin(std::span<const Argument> inputs);

  /// Gives a value these extents and memory of its own, and returns that.
  std::byte* allocate(ValueId value, std::span<const int64_t> extents);

  /// Copies `source` into a value's own memory.
  void assign(ValueId value, const Argument& source);

  /// Adds `row` along a first axis, which `rows` have had so far.
  void append_row(ValueId value, int64_t rows, const Argument& row);

  int64_t read(const Symbol& symbol) const;

 private:
  struct Entry {
    Argument argument;
    Buffer buffer;
    Buffer spare;  ///< Takes the buffer's place while that is being read as an input.
  };

  size_t bytes(ValueId value, std::span<const int64_t> extents) const;

  const Graph& graph_;
  std::vector<Entry> entries_;
};

/// Runs one stage, time after time.
class StageRunner {
 public:
  virtual ~StageRunner() = default;
  virtual void run(Values& values, Resources& resources) = 0;
};

std::unique_ptr<StageRunner> make_plan_runner(const Stage& stage);
std::unique_ptr<StageRunner> make_control_runner(const Stage& stage);

class Execution {
 public:
  explicit Execution(const Function& function);

  void run(std::span<const Argument> inputs, Resources& resources);

  /// Valid until the next run, to which it may be an input.
  const Argument& output(size_t index) const { return values_[values_.graph().outputs[index]]; }

 private:
  Values values_;
  std::vector<std::unique_ptr<StageRunner>> stages_;
};

}  // namespace tenon::core
