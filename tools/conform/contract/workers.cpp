#include "workers.hpp"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "conform/random.hpp"

namespace tenon::conform::contract {
namespace {

void run_on_threads(uint32_t workers, size_t count, LoopBody body, void* context) {
  constexpr size_t kPauses = 32;
  std::atomic<size_t> next{0};
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  for (uint32_t worker = 0; worker < workers && worker < count; ++worker) {
    threads.emplace_back([&, worker] {
      for (size_t index = next++; index < count; index = next++) {
        // A thread that wakes interrupts another's body, even where there is one core.
        if (index % (count / kPauses + 1) == 0) {
          std::this_thread::sleep_for(std::chrono::microseconds(10));
        }
        body(context, index, worker);
      }
    });
  }
}

}  // namespace

void run_loop(Order order, uint32_t workers, size_t count, LoopBody body, void* context) {
  if (order == Order::Threaded) {
    run_on_threads(workers, count, body, context);
    return;
  }
  if (order == Order::Shuffled) {
    Random random(count);
    for (const int64_t index : random.permutation(count)) {
      body(context, static_cast<size_t>(index), static_cast<uint32_t>(random.below(workers)));
    }
    return;
  }
  for (size_t turn = 0; turn < count; ++turn) {
    const size_t index = order == Order::Reversed ? count - 1 - turn : turn;
    body(context, index, static_cast<uint32_t>(index * workers / count));
  }
}

}  // namespace tenon::conform::contract
