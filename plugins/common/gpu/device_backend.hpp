// The objects behind a GPU plugin's table. A plugin derives from each.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <tenon/sdk/host.hpp>

#include "traits.hpp"
#include "tuner.hpp"

namespace tenon::gpu {

/// What a tenon_buffer is.
class DeviceBuffer {
 public:
  static const DeviceBuffer* of(const tenon_buffer* buffer) {
    return reinterpret_cast<const DeviceBuffer*>(buffer);
  }

  virtual ~DeviceBuffer() = default;

  /// Both return when the copy is complete.
  virtual void write(uint64_t offset, const void* source, uint64_t bytes) const = 0;
  virtual void read(uint64_t offset, void* destination, uint64_t bytes) const = 0;
};

/// One session's state for one program.
class DeviceRunner {
 public:
  virtual ~DeviceRunner() = default;

  /// Starts a run. If that throws, nothing is in flight.
  virtual void submit(sdk::Host host, const tenon_run& run) = 0;

  /// Waits for it, and copies out the outputs that are in host memory.
  virtual void finish(sdk::Host host) = 0;
};

class DeviceBackend;

/// What a tenon_program is.
struct Compiled {
  DeviceBackend* backend;
  Program program;
  TuningTable tuning;
};

/// One device, opened for one model.
class DeviceBackend : public Driver {
 public:
  /// `device` names the plugin and the device in tuning files.
  DeviceBackend(sdk::Host host, const sdk::Config& config, std::string device,
                const Traits& traits);

  const Traits& traits() const { return traits_; }

  Compiled compile(sdk::Host host, const tenon_partition& partition);

  /// The program's tuning results and the driver's binaries of its kernels.
  std::string save(const Compiled& compiled) const;

  /// Takes in what `save` gave, so that compiling the same partition builds and tunes nothing.
  void restore(std::string_view saved);

  /// The buffer may outlive the backend.
  virtual std::unique_ptr<DeviceBuffer> create_buffer(uint64_t bytes) = 0;

  /// The program must outlive the runner.
  virtual std::unique_ptr<DeviceRunner> create_runner(const Program& program) = 0;

 private:
  /// Names the binary that holds a prepared dispatch's kernel.
  virtual std::string key_of(const Dispatch& dispatch) const = 0;

  /// Empty if the driver gives none.
  virtual std::string binary(const std::string& key) const = 0;

  /// Takes a binary that this driver gave. Returns false if it refuses it.
  virtual bool adopt(const std::string& key, std::string_view binary) = 0;

  Traits traits_;
  bool permits_half_;
  Tuner tuner_;
};

}  // namespace tenon::gpu
