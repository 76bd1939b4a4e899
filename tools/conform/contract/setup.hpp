#pragma once

#include <map>
#include <memory>
#include <optional>

#include <tenon/sdk/dtype.hpp>

#include "conform/examiner.hpp"
#include "opened.hpp"

namespace tenon::conform::contract {

/// The plugin under test, with the device and the settings that were chosen for it.
class Setup {
 public:
  /// Few enough to give each a large share, and no power of two.
  static constexpr uint32_t kThreads = 3;

  /// Throws, with the cause, if the plugin cannot be loaded or opened.
  explicit Setup(Candidate candidate);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  const Candidate& candidate() const { return candidate_; }
  const core::Device& device() const { return device_; }

  /// What float32 values may be computed in.
  DType arithmetic() const;

  bool is_finite_only() const { return (device_.traits & TENON_DEVICE_FINITE_ONLY) != 0; }

  /// With the candidate's cache, if it has one.
  Conditions usual_conditions() const { return {.cache = cache_ ? &*cache_ : nullptr}; }

  /// Loads it if need be.
  const core::Plugin& plugin();

  /// A backend that stays open from case to case, since opening one may take a driver seconds.
  const Opened& shared(uint32_t threads = kThreads);
  std::unique_ptr<Opened> open(uint32_t threads = kThreads, size_t growth = 0);

  /// Closes the shared backends.
  void close() { shared_.clear(); }

  /// Lets the library go too.
  void unload();

 private:
  core::BackendConfig config_for(uint32_t threads);
  void choose_precisions();
  void open_cache();

  Candidate candidate_;
  core::Log log_;
  std::optional<core::Plugin> plugin_;
  core::Device device_;
  uint32_t precisions_ = TENON_PRECISION_FP32;
  std::optional<Cache> cache_;
  std::map<uint32_t, std::unique_ptr<Opened>> shared_;  ///< By their threads.
};

}  // namespace tenon::conform::contract
