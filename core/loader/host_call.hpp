#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/plugin.h>

#include "loader/cpu.hpp"
#include "loader/log.hpp"

namespace tenon::core {

class ConstantIndex;
class ThreadTeam;

/// What a plugin is told of the cores that run its model.
struct Processor {
  uint32_t threads = 1;
  tenon_cpu cpu = this_cpu();
};

/// What the caller lends to a plugin. Each may be null.
struct CallContext {
  ThreadTeam* team = nullptr;
  const std::atomic<bool>* is_cancelled = nullptr;
  std::vector<tenon_event>* events = nullptr;  ///< Asks for a profile.
  const ConstantIndex* constants = nullptr;    ///< Of the graph that is being compiled.
};

/// What the host offers only while a program is being made.
class CompileServices {
 public:
  virtual tenon_memory pack(const tenon_packing& packing) = 0;

  /// Throws unless it is overridden.
  virtual const void* fetch(uint64_t id, uint32_t flags);

  virtual bool has_cache() const = 0;

  /// The bytes last as long as this object.
  virtual std::optional<std::string_view> load(const char* key) = 0;
  virtual void store(const char* key, std::string_view bytes) = 0;

 protected:
  ~CompileServices() = default;
};

/// The host table for one call into a plugin, and the message that the call leaves.
class HostCall {
 public:
  HostCall(const Log& log, std::string_view plugin, const Processor& processor,
           CallContext context = {}, CompileServices* services = nullptr);
  HostCall(const HostCall&) = delete;
  HostCall& operator=(const HostCall&) = delete;

  const tenon_host* table() const { return &table_; }

  /// Those of the call whose table this is. May be null.
  static CompileServices* services_of(const tenon_host& table);

  /// The plugin's message, or a stand-in if it left none.
  std::string message() const;

  /// Throws the plugin's message unless `status` is TENON_OK.
  void check(tenon_status status) const;

 private:
  friend struct HostFunctions;

  tenon_host table_;
  tenon_cpu cpu_;
  const Log& log_;
  std::string_view plugin_;
  CallContext context_;
  CompileServices* services_;
  std::string message_;
};

}  // namespace tenon::core
