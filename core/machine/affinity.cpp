// The sched_ calls act on one thread, and unlike pthread_setaffinity_np, every Android has them.
#include "machine/affinity.hpp"

#include <array>
#include <bit>

#include <sched.h>
#include <unistd.h>

namespace tenon::core {
namespace {

/// A mask as the kernel has it. cpu_set_t is one too, but of only 32 cores on 32-bit Android.
using Mask = std::array<unsigned long, sizeof(CoreSet) / sizeof(unsigned long)>;

constexpr pid_t kThisThread = 0;

CoreSet mask_of(pid_t thread) {
  Mask mask{};
  sched_getaffinity(thread, sizeof mask, reinterpret_cast<cpu_set_t*>(&mask));
  return std::bit_cast<CoreSet>(mask);
}

bool set_mask(const CoreSet& cores) {
  auto mask = std::bit_cast<Mask>(cores);
  return sched_setaffinity(kThisThread, sizeof mask, reinterpret_cast<cpu_set_t*>(&mask)) == 0;
}

}  // namespace

CoreSet cores_of_this_thread() {
  return mask_of(kThisThread);
}

CoreSet cores_of_this_process() {
  return mask_of(kThisThread) | mask_of(getpid());
}

bool Binding::bind(const CoreSet& cores) noexcept {
  release();
  const CoreSet allowed = cores_of_this_thread();
  const CoreSet wanted = allowed & cores;
  if (wanted.none()) {
    return false;
  }
  if (wanted != allowed) {
    // The mask that was read lacks the cores that are offline or outside the cpuset, and setting it
    // again would bar the thread from them for good. So a thread that has all it can have will be
    // set free. That is found out now, since the cpuset may grow while the thread is bound.
    const bool is_free = set_mask(~CoreSet()) && (cores_of_this_thread() & ~allowed).none();
    former_ = is_free ? ~CoreSet() : allowed;
    if (!set_mask(wanted)) {
      release();
      return false;
    }
  }
  return true;
}

void Binding::release() noexcept {
  if (has_narrowed()) {
    set_mask(former_);
    former_.reset();
  }
}

}  // namespace tenon::core
