#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "launches.hpp"
#include "staging.hpp"

namespace tenon::vulkan {

/// One session's command buffers for one program. A run is one submission.
class Runner : public gpu::DeviceRunner {
 public:
  /// The library and the program must outlive it.
  Runner(std::shared_ptr<Context> context, const Library& library, const gpu::Program& program);

  void submit(sdk::Host host, const tenon_run& run) override;
  void finish(sdk::Host host) override;

 private:
  using Clock = std::chrono::steady_clock;

  /// The serial number and offset of the workspace, and of each input and output.
  using Places = std::vector<std::array<uint64_t, 2>>;

  /// The commands for operands in certain places.
  struct Recording {
    Recording(const Queue& queue, Places where) : places(std::move(where)), commands(queue) {}

    Places places;
    Owned<VkDescriptorPool> descriptors;
    std::optional<Timestamps> timestamps;
    Commands commands;
  };

  void place_operands(const tenon_run& run);
  void record(Recording& recording, const tenon_run& run, bool is_timed);
  Recording& recording_for(const tenon_run& run, bool is_timed);
  void report(sdk::Host host, uint32_t kind, Clock::time_point since) const;
  void report_commands(sdk::Host host, const Timestamps& timestamps) const;

  std::shared_ptr<Context> context_;
  const gpu::Program& program_;
  Launches launches_;
  std::vector<uint32_t> step_of_launch_;
  Staging inputs_;
  Staging outputs_;
  /// The latest first. An output that stays on the device takes turns in several buffers.
  std::list<Recording> recordings_;

  // Of the run in flight.
  Places places_;
  Clock::time_point began_;
  Clock::time_point submitted_;
};

}  // namespace tenon::vulkan
