#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include <tenon/sdk/host.hpp>

#include "device.hpp"
#include "dispatch.hpp"

namespace tenon::opencl {

/// One backend's built programs. Backends do not share them, so that each fills its own cache.
class Library {
 public:
  explicit Library(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  /// Names the program that holds a kernel.
  static std::string key_of(const gpu::Kernel& kernel);

  /// Builds the kernel's program unless that is done, from the host's cache if it can. Returns the
  /// largest group that the kernel can be launched with, which is 0 if the driver cannot build it.
  uint32_t prepare(sdk::Host host, const gpu::Kernel& kernel);

  /// A new instance, with arguments of its own, of a kernel that has been prepared.
  Owned<cl_kernel> instantiate(const gpu::Kernel& kernel) const;

  /// The driver's binary of a prepared program; empty if the driver gives none.
  std::string binary(const std::string& key) const;

  /// Takes a binary that this driver gave. Returns false if it refuses it.
  bool adopt(const std::string& key, std::string_view binary);

 private:
  struct Entry {
    Owned<cl_program> program;
    std::map<std::string, uint32_t> group_limits;  ///< By kernel.
  };

  Entry* find(const std::string& key);
  cl_program program_of(const std::string& key) const;
  void compile(sdk::Host host, const gpu::Kernel& kernel);

  std::shared_ptr<const Context> context_;
  /// Runners look programs up while another partition is being compiled.
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::set<std::string> failures_;
};

}  // namespace tenon::opencl
