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
class Runner : public gpu::DeviceRunner {
 public:
  Runner(Backend& backend, const gpu::Program& program);
  ~Runner() override;

  void submit(sdk::Host host, const tenon_run& run) override;
  void finish(sdk::Host host) override;

 private:
  using Clock = std::chrono::steady_clock;

  /// A command of a profiled run, or the last of any.
  struct Timed {
    uint32_t kind;
    uint32_t step;
    cl_event event;
  };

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
  gpu::StagedOperands inputs_;
  gpu::StagedOperands outputs_;
  const std::byte* downloaded_ = nullptr;
  Clock::time_point began_;
  Clock::time_point first_enqueued_;
  std::vector<Timed> events_;
};

}  // namespace tenon::opencl
