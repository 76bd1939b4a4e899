#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "isolation/graph_transfer.hpp"
#include "loader/host_call.hpp"
#include "loader/plugin.hpp"
#include "machine/core_set.hpp"
#include "memory/buffer.hpp"
#include "memory/weight_store.hpp"

namespace tenon::helper {

struct HostedProgram {
  explicit HostedProgram(const core::ReceivedGraph& received)
      : operands(received.graph()), constants(received.constants()) {}

  core::OperandLayout operands;
  core::ConstantLeases constants;
  core::Buffer exported;  ///< The bytes that it was imported from.
  std::vector<std::shared_ptr<const core::PackedWeights>> weights;
  std::shared_ptr<tenon_program> handle;  ///< After all that it refers to.
  uint64_t workspace_bytes = 0;
};

/// One lane's memory for runs, which only grows.
struct Workspace {
  core::Buffer on_host;
  std::shared_ptr<tenon_buffer> on_device;
  uint64_t device_bytes = 0;
};

/// The helper's one plugin and its one backend, which all lanes share. The app keeps the ABI's
/// rules on which calls may overlap, so they hold here too.
struct HostedPlugin {
  const tenon_plugin& table() const { return plugin->table(); }

  core::HostCall host_call(const core::Log& log, core::CallContext context = {},
                           core::CompileServices* services = nullptr) const {
    return {log, plugin->name(), processor, context, services};
  }

  std::shared_ptr<tenon_buffer> create_buffer(const core::Log& log, uint64_t bytes) const;
  core::PackedWeights upload(const core::Log& log, const void* data, uint64_t bytes) const;

  /// It lasts until the backend is closed. Thread-safe.
  Workspace& add_workspace();
  tenon_memory reserve(Workspace& workspace, const core::Log& log, uint64_t bytes) const;

  void close();

  std::optional<core::Plugin> plugin;
  core::Processor processor;
  core::CoreSet binding;
  uint32_t usable_cores = 1;
  std::optional<core::HostCall> opening_call;  ///< The plugin may log through it until it closes.
  tenon_backend* backend = nullptr;
  core::ReceivedConstants constants;
  core::WeightStore store;

 private:
  std::mutex mutex_;
  std::deque<Workspace> workspaces_;
};

}  // namespace tenon::helper
