#include "schedule/run_thread.hpp"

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

RunThread::RunThread(std::function<void()> run)
    : run_(std::move(run)), thread_([this] { serve(); }) {}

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
    pending_ = std::move(completion);
  }
  changed_.notify_one();
}

std::shared_ptr<Completion> RunThread::await_start() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return pending_ || is_stopping_; });
  return std::move(pending_);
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
