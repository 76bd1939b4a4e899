// An atexit handler would be too late: it runs after those that were registered later, as a
// driver's are when it first compiles. But exit() begins with its own thread's destructors.
#include "schedule/exit_guard.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include <sys/syscall.h>
#include <unistd.h>

namespace tenon::core {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<const std::function<void()>*> entries;
};

/// Never destroyed, since an app's static session may outlast any static of ours.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

struct MainThreadWatch {
  ~MainThreadWatch() {
    if (getpid() != process) {
      return;  // A forked child has none of the threads that it would wait for.
    }
    const std::lock_guard lock(registry().mutex);
    for (const std::function<void()>* settle : registry().entries) {
      (*settle)();
    }
  }

  pid_t process = getpid();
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

ExitGuard::ExitGuard(std::function<void()> settle) : settle_(std::move(settle)) {
  watch_if_main_thread();
  const std::lock_guard lock(registry().mutex);
  registry().entries.push_back(&settle_);
}

ExitGuard::~ExitGuard() {
  const std::lock_guard lock(registry().mutex);
  std::erase(registry().entries, &settle_);
}

}  // namespace tenon::core
