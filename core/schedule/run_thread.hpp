// Runs that go on after the call that started them.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "schedule/exit_guard.hpp"
#include "schedule/stopwatch.hpp"

namespace tenon::core {

/// How a submitted run ended. Its clock starts when it is made. Thread-safe.
class Completion {
 public:
  void complete(std::exception_ptr failure);

  bool is_ready() const;

  /// Returns whether it is ready, after waiting no longer than this.
  bool wait_for(double timeout_ms) const;

  /// Waits, and returns how long the run took.
  double wait() const;

  /// Waits, and throws what the run threw.
  void check() const;

 private:
  Stopwatch clock_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  bool is_ready_ = false;
  std::exception_ptr failure_;
  double ms_ = 0;
};

/// A thread that calls `run` once for each start. It is not one of the pool's, since it spends its
/// time blocked on a device.
class RunThread {
 public:
  /// `cancel` asks `run` to return soon, when the process is ending.
  RunThread(std::function<void()> run, std::function<void()> cancel);
  RunThread(const RunThread&) = delete;
  RunThread& operator=(const RunThread&) = delete;

  /// Waits for a run that has been started.
  ~RunThread();

  /// The previous run must have begun.
  void start(std::shared_ptr<Completion> completion);

 private:
  /// Null when it is time to stop.
  std::shared_ptr<Completion> await_start();
  void serve();
  void settle();

  std::function<void()> run_;
  std::function<void()> cancel_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Completion> pending_;
  std::shared_ptr<const Completion> latest_;
  bool is_stopping_ = false;
  ExitGuard exit_guard_{[this] { settle(); }};
  std::thread thread_;  ///< Last, since it starts at once.
};

}  // namespace tenon::core
