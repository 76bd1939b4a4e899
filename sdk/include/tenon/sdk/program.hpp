// A program that is a list of steps over host memory. StepBuilder makes one.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <tenon/plugin.h>
#include <tenon/sdk/host.hpp>

namespace tenon::sdk {

/// Names a value's bytes, or a step's scratch, before their address is known. A default Slot stands
/// for an absent operand, whose address is null.
struct Slot {
  uint32_t index = 0;
};

namespace detail {

/// Where a slot's bytes are during a run.
struct Location {
  enum class Kind : uint8_t { Fixed, Input, Output, Workspace };

  Kind kind = Kind::Fixed;
  uint64_t position = 0;  ///< The input's or output's number, or the offset in the workspace.
  const void* address = nullptr;
};

}  // namespace detail

/// What a step sees of one run.
class Frame {
 public:
  const Host& host() const { return host_; }

  /// Use a const T for whatever the step only reads.
  template <typename T>
  T* data(Slot slot) const {
    return static_cast<T*>(address(locations_[slot.index]));
  }

 private:
  friend class Program;
  using Location = detail::Location;

  Frame(Host host, const tenon_run& run, std::span<const Location> locations)
      : host_(host), run_(&run), locations_(locations) {}

  void* address(const Location& location) const {
    switch (location.kind) {
      case Location::Kind::Input:
        return run_->inputs[location.position].data;
      case Location::Kind::Output:
        return run_->outputs[location.position].data;
      case Location::Kind::Workspace:
        return static_cast<std::byte*>(run_->workspace.data) + location.position;
      case Location::Kind::Fixed:
        break;
    }
    return const_cast<void*>(location.address);
  }

  Host host_;
  const tenon_run* run_;
  std::span<const Location> locations_;
};

struct Step {
  std::string kernel;
  DType precision;
  std::vector<uint32_t> nodes;
  std::string name;  ///< Of the first node, for messages.
  /// May run in several sessions at once, and should not allocate. It throws Error for bad data.
  std::function<void(const Frame&)> run;
};

/// Does the work of tenon_plugin.describe, for steps that have `kernel`, `precision` and `nodes`.
template <typename Steps>
void describe_steps(const Steps& steps, void (*add)(void*, const tenon_step*), void* context) {
  for (const auto& step : steps) {
    auto described = make_versioned<tenon_step>();
    described.precision = static_cast<tenon_dtype>(step.precision);
    described.kernel = step.kernel.c_str();
    described.nodes = step.nodes.data();
    described.node_count = static_cast<uint32_t>(step.nodes.size());
    add(context, &described);
  }
}

class Program {
 public:
  std::vector<Step> steps;
  uint64_t workspace_bytes = 0;

  void run(Host host, const tenon_run& run) const {
    const Frame frame(host, run, locations_);
    const tenon_host& table = host.table();
    const uint64_t began = table.profile != nullptr ? now_ns() : 0;
    for (uint32_t i = 0; i < steps.size(); ++i) {
      if (host.cancelled()) {
        throw Error(TENON_CANCELLED, "the run was cancelled");
      }
      if (table.profile == nullptr) {
        run_step(steps[i], frame);
        continue;
      }
      auto event = make_versioned<tenon_event>();
      event.kind = TENON_EVENT_KERNEL;
      event.step = i;
      event.start_ns = now_ns() - began;
      run_step(steps[i], frame);
      event.duration_ns = now_ns() - began - event.start_ns;
      table.profile(&table, &event);
    }
  }

 private:
  friend class StepBuilder;

  static uint64_t now_ns() {
    const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
    return static_cast<uint64_t>(time.count());
  }

  static void run_step(const Step& step, const Frame& frame) {
    try {
      step.run(frame);
    } catch (const Error& error) {
      throw Error(error.status(), "node \"" + step.name + "\": " + error.what());
    }
  }

  std::vector<detail::Location> locations_;
};

}  // namespace tenon::sdk
