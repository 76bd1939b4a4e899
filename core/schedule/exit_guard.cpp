// An atexit handler would be too late: it runs after those that were registered later, as a
// driver's are when it first compiles. But exit() begins with its own thread's destructors.
#include "schedule/exit_guard.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include <sys/syscall.h>
#include <unistd.h>

namespace tenon::core {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<const ExitGuard*> entries;
  std::atomic<pid_t> latest_user = 0;
};

/// Never destroyed, since an app's static session may outlast any static of ours.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

struct MainThreadWatch {
  ~MainThreadWatch() {
    if (registry().latest_user != getpid()) {
      return;  // It may be a child that was forked while another thread held the lock.
    }
    const std::lock_guard lock(registry().mutex);
    std::ranges::for_each(registry().entries, &ExitGuard::settle);
  }
};

/// Any other thread may end while the process goes on.
bool watch_if_main_thread() noexcept {
  const bool is_main = syscall(SYS_gettid) == getpid();
  if (is_main) {
    thread_local const MainThreadWatch kWatch;
  }
  return is_main;
}

[[maybe_unused]] const bool kWasLoadedByMainThread = watch_if_main_thread();

}  // namespace

ExitGuard::ExitGuard(std::function<void()> settle)
    : settle_(std::move(settle)), process_(getpid()) {
  watch_if_main_thread();
  registry().latest_user = process_;
  const std::lock_guard lock(registry().mutex);
  registry().entries.push_back(this);
}

ExitGuard::~ExitGuard() {
  const std::lock_guard lock(registry().mutex);
  std::erase(registry().entries, this);
}

void ExitGuard::settle() const {
  // A forked child has none of its parent's threads to wait for.
  if (getpid() == process_) {
    settle_();
  }
}

}  // namespace tenon::core
