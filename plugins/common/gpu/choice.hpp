#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <tenon/sdk/host.hpp>

#include "program.hpp"

namespace tenon::gpu {

/// Runs dispatches outside a program. Each slot that is no constant has a buffer to itself.
class Trial {
 public:
  virtual ~Trial() = default;

  /// Gives a slot its size and contents. Every slot but the constants needs this before a run.
  virtual void write(Slot slot, std::span<const std::byte> bytes) = 0;
  virtual void read(Slot slot, std::span<std::byte> bytes) = 0;

  /// The least time, in microseconds, that the dispatches took on the device in `repeats` runs.
  virtual double run(std::span<const Dispatch> dispatches, int repeats) = 0;
};

/// What choosing among candidates needs from a plugin.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Builds the dispatch's kernel if need be, and fits its groups to what that allows. Returns
  /// whether it can run.
  virtual bool prepare(sdk::Host host, Dispatch& dispatch) = 0;

  virtual std::unique_ptr<Trial> start_trial(sdk::Host host, std::span<const Storage> storage) = 0;
};

/// Turns a failure into a warning, unless it ends the compiling.
template <typename Body>
void attempt(sdk::Host host, const std::string& subject, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.status() == TENON_CANCELLED || error.status() == TENON_DEVICE_LOST) {
      throw;
    }
    host.log(TENON_LOG_WARNING, subject + ": " + error.what());
  }
}

/// A candidate's dispatches, fitted to the device. Nothing if it cannot run there.
std::optional<Recipe> try_candidate(sdk::Host host, Driver& driver, const Candidate& candidate);

/// Settles a step on the candidate named `wanted`, or else on the first that can run.
void choose(sdk::Host host, Driver& driver, Program& program, Step& step, std::string_view wanted);

}  // namespace tenon::gpu
