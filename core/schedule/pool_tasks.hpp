#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace tenon::core {

/// The most threads that the pool can put on one loop.
uint32_t available_threads();

/// Tasks on the process's one pool of threads. One thread at a time may use it.
class PoolTasks {
 public:
  using Task = void (*)(void* context, uint32_t number);

  /// At most `threads` run at once, counting the one that waits.
  PoolTasks(uint32_t threads, Task task, void* context);
  PoolTasks(const PoolTasks&) = delete;
  PoolTasks& operator=(const PoolTasks&) = delete;
  ~PoolTasks();

  /// Starts a task for each number.
  void start(std::span<const uint32_t> numbers);

  /// Returns when all have ended. It runs those that no thread has taken up.
  void wait();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon::core
