#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tenon::core {

/// The cores that this process may use.
uint32_t available_threads();

/// The calling thread and workers borrowed from the process's one pool, for a series of parallel
/// loops. One thread at a time may use a team.
///
/// Steps last tens of microseconds, so borrowed workers spin between loops instead of going back to
/// the pool. A loop never waits for a worker that has not arrived: whoever is there does the work.
class ThreadTeam {
 public:
  using Body = void (*)(void* context, size_t index, uint32_t worker);

  explicit ThreadTeam(uint32_t threads);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// As tenon_host.parallel_for.
  void parallel_for(size_t count, Body body, void* context) noexcept;

  /// Gives the workers back, until the next loop.
  void dismiss() noexcept;

 private:
  class State;
  std::unique_ptr<State> state_;  ///< Null for a team of one.
};

}  // namespace tenon::core
