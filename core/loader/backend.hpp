// A plugin's objects, with RAII and exceptions.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <tenon/sdk/dtype.hpp>

#include "cache/section.hpp"
#include "loader/host_call.hpp"
#include "loader/plugin.hpp"
#include "machine/core_set.hpp"
#include "memory/weight_store.hpp"

namespace tenon::core {

class DiskCache;
struct BackendCache;

struct BackendConfig {
  uint32_t device = 0;
  uint32_t precisions = TENON_PRECISION_FP32;
  Processor processor;
  std::vector<tenon_setting> settings;
  const char* target = nullptr;
  std::shared_ptr<DiskCache> disk_cache;  ///< May be null.
  Budget budget;

  // For an isolated plugin, whose threads are its helper's.
  CoreSet binding;            ///< As for a ThreadTeam.
  uint32_t usable_cores = 1;  ///< How many threads can run at once.
};

struct Program {
  /// Before the handle, so that they outlast it.
  std::vector<std::shared_ptr<const PackedWeights>> weights;
  std::shared_ptr<tenon_program> handle;
  uint64_t workspace_bytes = 0;
};

struct Answer {
  std::optional<std::string> refusal;  ///< Nothing if it takes the node.
  float cost_us = 0;                   ///< 0 where the plugin does not know.
};

struct StepDescription {
  std::string kernel;
  DType precision;
  std::vector<uint32_t> nodes;
};

/// One device of a plugin, opened for one model. It must outlive all that it makes. Thread-safe.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend(Plugin plugin, Device device, const BackendConfig& config, Log log);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  const std::string& name() const { return plugin_.name(); }
  const Plugin& plugin() const { return plugin_; }
  const Device& device() const { return device_; }

  /// Its model's, which counts its packings and buffers.
  const Budget& budget() const { return budget_; }

  /// Whether the core can have buffers of it. An isolated plugin's never leave its helper.
  bool has_buffers() const { return plugin_.table().create_buffer != nullptr; }

  /// Whether a run copies operands between the host's memory and the backend's own.
  bool has_own_memory() const { return has_buffers() || is_isolated(); }

  /// Whether its graphs may lack their weights' data. Saved packings are found by that data.
  bool fetches_weights() const {
    return (plugin_.table().capabilities & TENON_FETCHES_WEIGHTS) != 0 && cache_ == nullptr;
  }

  bool is_isolated() const { return plugin_.isolated() != nullptr; }

  /// The id of the process that it was opened in. Only if it is isolated.
  int helper_id() const;

  /// Whether a run may name the buffers that `owner` made.
  bool can_read_buffers_of(const Backend& owner) const;

  const BackendFingerprint& fingerprint() const { return fingerprint_; }

  /// Call it before anything is compiled, or with null once no program is left.
  void use_cache(std::shared_ptr<BackendCache> cache) { cache_ = std::move(cache); }

  /// Null unless it has one.
  const BackendCache* cache() const { return cache_.get(); }

  /// Once a call has returned TENON_DEVICE_LOST, it declines every node and fails every run.
  bool is_lost() const { return is_lost_.load(std::memory_order_acquire); }

  /// What that call said. Only if it is lost.
  const std::string& loss() const { return loss_; }

  /// An answer for each of these nodes.
  std::vector<Answer> ask(const tenon_graph& graph, std::span<const uint32_t> nodes);

  /// `earlier` is null, or a program for the same nodes with other sizes.
  Program compile(const tenon_graph& graph, bool fuse, const Program* earlier, CallContext context);

  /// Empty if the plugin does not describe its programs.
  std::optional<std::vector<StepDescription>> describe(const Program& program) const;

  /// Null if the plugin needs none.
  std::shared_ptr<tenon_runner> create_runner(const Program& program) const;
  std::shared_ptr<tenon_buffer> create_buffer(uint64_t bytes) const;
  void write_buffer(tenon_buffer* buffer, const void* source, uint64_t bytes) const;
  void read_buffer(tenon_buffer* buffer, void* destination, uint64_t bytes) const;

  void run(const tenon_run& run, CallContext context) const;

 private:
  class Compilation;

  std::vector<Answer> ask_plugin(const tenon_graph& graph, std::span<const uint32_t> nodes);
  PackedWeights upload(const void* data, uint64_t bytes) const;

  /// As HostCall::check, but notes a loss first.
  void check(const HostCall& call, tenon_status status) const;
  void note_loss(const HostCall& call) const;
  void require_device() const;

  Plugin plugin_;
  Device device_;
  uint32_t device_number_;
  BackendFingerprint fingerprint_;
  std::shared_ptr<BackendCache> cache_;
  std::shared_ptr<DiskCache> disk_cache_;
  Budget budget_;
  Log log_;
  Processor processor_;
  HostCall opening_call_;  ///< The plugin may log through it until it is closed.
  tenon_backend* handle_ = nullptr;
  std::mutex compiling_;
  bool has_refused_to_compile_ = false;
  WeightStore store_;
  mutable std::once_flag losing_;
  mutable std::string loss_;
  mutable std::atomic<bool> is_lost_{false};
};

/// Empty if the plugin has no `describe`.
std::vector<StepDescription> describe_steps(const tenon_plugin& table,
                                            const tenon_program* program);

/// Has the plugin append a program to `bytes`, and returns its status.
tenon_status export_bytes(const tenon_plugin& table, const HostCall& call,
                          const tenon_program* program, std::string& bytes);

/// The warning for a backend that is lost.
std::string describe_loss(const Backend& backend);

}  // namespace tenon::core
