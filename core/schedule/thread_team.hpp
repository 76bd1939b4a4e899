#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "machine/affinity.hpp"
#include "schedule/pool_tasks.hpp"

namespace tenon::core {

/// The calling thread and workers borrowed from the process's one pool, for a series of parallel
/// loops. One thread at a time may use a team.
///
/// Steps last tens of microseconds, so borrowed workers spin between loops instead of going back to
/// the pool. A loop never waits for a worker that has not arrived: whoever is there does the work.
class ThreadTeam {
 public:
  using Body = void (*)(void* context, size_t index, uint32_t worker);

  /// Unless `cores` is empty, a thread is kept on them for as long as it serves this team.
  explicit ThreadTeam(uint32_t threads, const CoreSet& cores = {});
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// Binds the calling thread too, which must then be the one to dismiss the team.
  void enlist_caller() noexcept;

  /// As tenon_host.parallel_for.
  void parallel_for(size_t count, Body body, void* context) noexcept;

  /// Gives the workers back, until the next loop. Every thread then has its own mask again.
  void dismiss() noexcept;

  /// Whether a thread has had to work unbound since the caller was enlisted.
  bool was_refused() const { return was_refused_; }

 private:
  class State;

  void bind(Binding& binding) noexcept;

  CoreSet cores_;
  Binding caller_;
  std::atomic<bool> was_refused_{false};
  std::unique_ptr<State> state_;  ///< Null for a team of one.
};

}  // namespace tenon::core
