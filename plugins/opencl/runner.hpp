#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include <tenon/sdk/host.hpp>

#include "backend.hpp"
#include "launch.hpp"
#include "own_buffers.hpp"

namespace tenon::opencl {

/// One session's kernels and staging buffers for one program.
class Runner {
 public:
  explicit Runner(const Program& program);
  ~Runner();

  /// Enqueues a run. If that throws, nothing is in flight.
  void submit(sdk::Host host, const tenon_run& run);

  /// Waits for it, and copies out the outputs that are in host memory.
  void finish(sdk::Host host);

 private:
  using Clock = std::chrono::steady_clock;

  /// An operand in host memory, and its place in a staging buffer.
  struct Staged {
    void* data;
    uint64_t offset;
    uint64_t bytes;
  };

  /// A command of a profiled run, or the last of any.
  struct Timed {
    uint32_t kind;
    uint32_t step;
    cl_event event;
  };

  uint64_t stage(const tenon_memory* operands, const std::vector<uint64_t>& sizes, uint64_t offset,
                 std::vector<Staged>& staged, std::vector<uint64_t>& offsets) const;
  void bind(const tenon_run& run);
  void enqueue(sdk::Host host);
  cl_event* timed(uint32_t kind, uint32_t step, bool is_last = false);
  void check_last_command() const;
  Clock::time_point report(sdk::Host host, uint32_t kind, Clock::time_point since) const;
  void report_commands(sdk::Host host) const;
  void clear_status() const;
  void forget_events();
  void abandon();

  const gpu::Program& program_;
  Backend& backend_;
  Lane lane_;
  OwnBuffers own_buffers_;
  std::vector<Launch> launches_;  ///< Their images go before the buffers.
  std::vector<uint32_t> step_of_launch_;
  std::vector<Region> regions_;  ///< By slot.
  bool may_fail_ = false;

  // Of the run in flight.
  Owned<cl_command_queue> queue_;
  bool is_profiled_ = false;
  std::vector<Staged> inputs_;
  std::vector<Staged> outputs_;
  std::vector<uint64_t> input_offsets_;
  std::vector<uint64_t> output_offsets_;
  uint64_t upload_bytes_ = 0;
  uint64_t download_bytes_ = 0;
  const std::byte* downloaded_ = nullptr;
  Clock::time_point began_;
  Clock::time_point first_enqueued_;
  std::vector<Timed> events_;
};

}  // namespace tenon::opencl
