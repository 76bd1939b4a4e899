#include "schedule/thread_team.hpp"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace tenon::core {
namespace {

constexpr size_t kCacheLine = 64;

/// After this long without a loop, a worker goes back to the pool.
constexpr std::chrono::milliseconds kPatience{2};

/// Spins, now and then offering the core to a thread that may be the one awaited.
class Spinner {
 public:
  /// Returns true each time that it has yielded.
  bool spin() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    if (++spins_ % 1024 != 0) {
      return false;
    }
    std::this_thread::yield();
    return true;
  }

 private:
  uint32_t spins_ = 0;
};

}  // namespace

class ThreadTeam::State {
 public:
  State(ThreadTeam& team, uint32_t threads)
      : team_(team),
        tasks_(
            threads, [](void* self, uint32_t worker) { static_cast<State*>(self)->serve(worker); },
            this),
        shares_(threads) {
    absent_.reserve(threads);
  }

  void parallel_for(size_t count, Body body, void* context) {
    const size_t threads = shares_.size();
    for (size_t worker = 0; worker < threads; ++worker) {
      shares_[worker].next.store((count * worker + threads - 1) / threads,
                                 std::memory_order_relaxed);
      shares_[worker].end = (count * (worker + 1) + threads - 1) / threads;
    }
    body_ = body;
    context_ = context;
    ++epoch_;
    if (summoned_ + 1 < threads) {
      summon();
    }
    work(0);
    ++epoch_;
    for (Spinner spinner; working_ != 0;) {
      spinner.spin();
    }
  }

  void dismiss() {
    if (has_tasks_) {
      is_dismissed_ = true;
      tasks_.wait();
      is_dismissed_ = false;
      has_tasks_ = false;
    }
  }

 private:
  struct alignas(kCacheLine) Share {
    std::atomic<size_t> next{0};
    size_t end = 0;
    std::atomic<bool> is_summoned{false};
  };

  void summon() {
    has_tasks_ = true;
    // The pool may start a thread now, which on Android would inherit the caller's mask for good.
    const bool is_bound = team_.caller_.has_narrowed();
    team_.caller_.release();
    absent_.clear();
    for (uint32_t worker = 1; worker < shares_.size(); ++worker) {
      if (!shares_[worker].is_summoned.exchange(true)) {
        ++summoned_;
        absent_.push_back(worker);
      }
    }
    tasks_.start(absent_);
    if (is_bound) {
      team_.bind(team_.caller_);
    }
  }

  void work(uint32_t worker) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(worker + i) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const size_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) {
          body_(context_, index, worker);
        }
      }
    }
  }

  static bool is_new_loop(uint64_t epoch, uint64_t served) {
    return epoch % 2 == 1 && epoch != served;
  }

  /// Waits for an open loop other than `served`; 0 means that the worker should leave.
  uint64_t await_loop(uint64_t served) const {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    for (Spinner spinner; !is_dismissed_;) {
      if (const uint64_t epoch = epoch_; is_new_loop(epoch, served)) {
        return epoch;
      }
      if (spinner.spin() && std::chrono::steady_clock::now() > deadline) {
        break;
      }
    }
    return 0;
  }

  void serve(uint32_t worker) {
    Binding binding;
    if (!is_dismissed_) {
      team_.bind(binding);
    }
    uint64_t served = 0;
    do {
      while (const uint64_t epoch = await_loop(served)) {
        // Either the caller sees this count and waits, or this worker sees that the loop has
        // closed.
        ++working_;
        if (epoch_ == epoch) {
          work(worker);
        }
        --working_;
        served = epoch;
      }
    } while (!leave(worker, served));
  }

  /// False if the worker must stay, for a loop that opened while it still counted as summoned.
  bool leave(uint32_t worker, uint64_t served) {
    shares_[worker].is_summoned = false;
    --summoned_;
    if (!is_new_loop(epoch_, served) || shares_[worker].is_summoned.exchange(true)) {
      return true;
    }
    ++summoned_;
    return false;
  }

  ThreadTeam& team_;
  PoolTasks tasks_;
  bool has_tasks_ = false;
  std::vector<Share> shares_;
  std::vector<uint32_t> absent_;

  alignas(kCacheLine) std::atomic<uint64_t> epoch_{0};  ///< Odd while a loop is open.
  std::atomic<bool> is_dismissed_{false};
  std::atomic<uint32_t> summoned_{0};
  Body body_ = nullptr;
  void* context_ = nullptr;

  alignas(kCacheLine) std::atomic<uint32_t> working_{0};
};

ThreadTeam::ThreadTeam(uint32_t threads, const CoreSet& cores)
    : cores_(cores), state_(threads > 1 ? std::make_unique<State>(*this, threads) : nullptr) {}

ThreadTeam::~ThreadTeam() {
  dismiss();
}

void ThreadTeam::bind(Binding& binding) noexcept {
  if (cores_.any() && !binding.bind(cores_)) {
    was_refused_ = true;
  }
}

void ThreadTeam::enlist_caller() noexcept {
  was_refused_ = false;
  bind(caller_);
}

void ThreadTeam::parallel_for(size_t count, Body body, void* context) noexcept {
  if (state_ && count > 1) {
    state_->parallel_for(count, body, context);
    return;
  }
  for (size_t index = 0; index < count; ++index) {
    body(context, index, 0);
  }
}

void ThreadTeam::dismiss() noexcept {
  if (state_) {
    state_->dismiss();
  }
  caller_.release();
}

}  // namespace tenon::core
