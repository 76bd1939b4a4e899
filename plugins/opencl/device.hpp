#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api.hpp"
#include "traits.hpp"

namespace tenon::opencl {

struct Device {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  std::string name;
  std::string driver;
  gpu::Traits traits;
  bool has_unified_memory = false;
  bool rounds_division = false;  ///< Its float division and square root can be exact.
};

/// Those with OpenCL 1.2 or later: GPUs with their own memory, other GPUs, and then the rest.
/// Throws Error if there is none.
std::vector<Device> find_devices();

/// One for each device in a process, so that a buffer of one model can be read by another.
class Context {
 public:
  static std::shared_ptr<const Context> of(const Device& device);

  explicit Context(Device device);

  const Device& device() const { return device_; }
  cl_context handle() const { return handle_.get(); }

  Owned<cl_command_queue> create_queue(bool profiles) const;

  /// A queue for one run, which nothing else uses meanwhile. Runs that take turns get the same one,
  /// whichever models they are of: a device takes tens of microseconds to change queues.
  Owned<cl_command_queue> borrow_queue(bool profiles) const;
  void return_queue(Owned<cl_command_queue> queue, bool profiles) const;

  /// For copies that belong to no run.
  cl_command_queue transfer_queue() const { return transfer_queue_.get(); }

 private:
  Device device_;
  Owned<cl_context> handle_;
  Owned<cl_command_queue> transfer_queue_;
  mutable std::mutex mutex_;
  mutable std::array<std::vector<Owned<cl_command_queue>>, 2> idle_queues_;  ///< By `profiles`.
};

}  // namespace tenon::opencl
