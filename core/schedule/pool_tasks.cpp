// The only file that uses TBB. ThreadSanitizer cannot see how TBB's library orders things, so this
// file is built without it, and tells it of each fork and join.
#include "schedule/pool_tasks.hpp"

#include <algorithm>

#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#ifdef TENON_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace tenon::core {
namespace {

/// What a thread did before `release` is seen by whoever calls `acquire` afterwards.
struct Handover {
#ifdef TENON_THREAD_SANITIZER
  void release() { __tsan_release(this); }
  void acquire() { __tsan_acquire(this); }
#else
  void release() {}
  void acquire() {}
#endif
};

}  // namespace

struct PoolTasks::State {
  Task task;
  void* context;
  tbb::task_arena arena;
  tbb::task_group group;
  Handover fork;
  Handover join;
};

uint32_t available_threads() {
  return static_cast<uint32_t>(std::max(1, tbb::info::default_concurrency()));
}

PoolTasks::PoolTasks(uint32_t threads, Task task, void* context)
    : state_(new State{task, context, {static_cast<int>(threads)}}) {}

PoolTasks::~PoolTasks() = default;

void PoolTasks::start(std::span<const uint32_t> numbers) {
  State& state = *state_;
  state.fork.release();
  state.arena.execute([&] {
    for (const uint32_t number : numbers) {
      state.group.run([&state, number] {
        state.fork.acquire();
        state.task(state.context, number);
        state.join.release();
      });
    }
  });
}

void PoolTasks::wait() {
  state_->arena.execute([&] { state_->group.wait(); });
  state_->join.acquire();
}

}  // namespace tenon::core
