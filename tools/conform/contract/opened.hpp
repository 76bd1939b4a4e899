#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "call.hpp"
#include "loader/backend.hpp"

namespace tenon::conform::contract {

/// A backend of the plugin under test. Whatever goes wrong in a call is thrown as a Fault.
class Opened {
 public:
  Opened(core::Plugin plugin, const core::BackendConfig& config, size_t growth = 0);
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;

  const tenon_plugin& table() const { return plugin_.table(); }
  tenon_backend* handle() const { return handle_.get(); }
  uint32_t threads() const { return processor_.threads; }
  const tenon_cpu& cpu() const { return processor_.cpu; }
  bool has_buffers() const { return table().create_buffer != nullptr; }

  /// What this backend's graphs add to each constant_id, since ids differ between processes.
  uint64_t id_offset() const { return id_offset_; }

  /// Why it declines the node; nothing if it takes it.
  std::optional<std::string> ask(GraphCopy& lent, uint32_t node, size_t growth = 0) const;

  std::shared_ptr<tenon_buffer> create_buffer(uint64_t bytes) const;
  void write_buffer(tenon_buffer* buffer, uint64_t offset, std::string_view bytes) const;
  std::string read_buffer(tenon_buffer* buffer, uint64_t offset, size_t bytes) const;

  /// As tenon_host.pack. `saved` may be null.
  std::shared_ptr<const Region> pack(const tenon_packing& packing,
                                     const std::function<void(void*)>& fill, Entries* saved) const;

  /// Throws a Fault if the plugin has misused the host that `open` got.
  void verify() const { opening_.verify(); }

 private:
  core::Plugin plugin_;
  core::Processor processor_;
  uint64_t id_offset_;
  Call opening_;
  std::shared_ptr<tenon_backend> handle_;
  mutable std::map<std::string, std::weak_ptr<const Region>> packings_;
};

}  // namespace tenon::conform::contract
