#include "tools/helper/hosted_plugin.hpp"

#include "graph/errors.hpp"

namespace tenon::helper {

std::shared_ptr<tenon_buffer> HostedPlugin::create_buffer(const core::Log& log,
                                                          uint64_t bytes) const {
  if (table().create_buffer == nullptr) {
    throw core::invalid("{} asks for device memory, but has no create_buffer", plugin->name());
  }
  const core::HostCall call = host_call(log);
  tenon_buffer* buffer = nullptr;
  call.check(table().create_buffer(call.table(), backend, bytes, &buffer));
  return {buffer, table().destroy_buffer};
}

core::PackedWeights HostedPlugin::upload(const core::Log& log, const void* data,
                                         uint64_t bytes) const {
  const std::shared_ptr<tenon_buffer> buffer = create_buffer(log, bytes);
  const core::HostCall call = host_call(log);
  call.check(table().write_buffer(call.table(), buffer.get(), 0, data, bytes));
  return {{nullptr, buffer.get(), 0}, bytes, buffer};
}

Workspace& HostedPlugin::add_workspace() {
  const std::lock_guard lock(mutex_);
  return workspaces_.emplace_back();
}

tenon_memory HostedPlugin::reserve(Workspace& workspace, const core::Log& log,
                                   uint64_t bytes) const {
  if (table().create_buffer == nullptr) {
    workspace.on_host.reserve(bytes);
    return {workspace.on_host.data(), nullptr, 0};
  }
  if (bytes > workspace.device_bytes) {
    workspace = {};  // First, so that the old and the new never add up.
    workspace.on_device = create_buffer(log, bytes);
    workspace.device_bytes = bytes;
  }
  return {nullptr, workspace.on_device.get(), 0};
}

void HostedPlugin::close() {
  workspaces_.clear();
  table().close(backend);
}

}  // namespace tenon::helper
