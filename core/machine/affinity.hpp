#pragma once

#include "machine/core_set.hpp"

namespace tenon::core {

/// The online cores that the calling thread's mask and cpuset allow. Empty if the system will not
/// say.
CoreSet cores_of_this_thread();

/// Those and the main thread's, either of which may be bound for the moment.
CoreSet cores_of_this_process();

/// Keeps one thread on certain cores for a while. All calls come from that thread, and none
/// allocates.
class Binding {
 public:
  Binding() = default;
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() { release(); }

  /// Narrows the thread's mask to those of these cores that it allows. False if it allows none of
  /// them or the system refuses; the mask then stays as it was.
  bool bind(const CoreSet& cores) noexcept;

  /// Gives the thread its mask back.
  void release() noexcept;

  bool has_narrowed() const { return former_.any(); }

 private:
  CoreSet former_;
};

}  // namespace tenon::core
