#include "schedule/run_thread.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tenon::core {

void Completion::complete(std::exception_ptr failure) {
  {
    const std::lock_guard lock(mutex_);
    ms_ = clock_.ms();
    failure_ = std::move(failure);
    is_ready_ = true;
  }
  changed_.notify_all();
}

bool Completion::is_ready() const {
  const std::lock_guard lock(mutex_);
  return is_ready_;
}

bool Completion::wait_for(double timeout_ms) const {
  // A century. Three would overflow the clock's nanoseconds.
  constexpr double kLongestMs = 100 * 365.25 * 24 * 3600 * 1000;
  const std::chrono::duration<double, std::milli> timeout(
      timeout_ms > 0 ? std::min(timeout_ms, kLongestMs) : 0);
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [this] { return is_ready_; });
}

double Completion::wait() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return is_ready_; });
  return ms_;
}

void Completion::check() const {
  wait();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

RunThread::RunThread(std::function<void()> run, std::function<void()> cancel)
    : run_(std::move(run)), cancel_(std::move(cancel)), thread_([this] { serve(); }) {}

RunThread::~RunThread() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void RunThread::start(std::shared_ptr<Completion> completion) {
  {
    const std::lock_guard lock(mutex_);
    latest_ = completion;
    pending_ = std::move(completion);
  }
  changed_.notify_one();
}

std::shared_ptr<Completion> RunThread::await_start() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return pending_ || is_stopping_; });
  return std::move(pending_);
}

void RunThread::settle() {
  // A device that hangs must not keep the process alive.
  constexpr double kPatienceMs = 30'000;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Completion> latest = latest_;
  lock.unlock();
  if (latest && !latest->is_ready()) {
    cancel_();
    latest->wait_for(kPatienceMs);
  }
}

void RunThread::serve() {
  while (const std::shared_ptr<Completion> completion = await_start()) {
    std::exception_ptr failure;
    try {
      run_();
    } catch (...) {
      failure = std::current_exception();
    }
    completion->complete(std::move(failure));
  }
}

}  // namespace tenon::core
