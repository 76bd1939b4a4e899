// Multiply-adds that touch no memory: the most that further threads can gain on a machine.
#include <array>
#include <cstdint>
#include <thread>
#include <vector>

namespace {

#if defined(__x86_64__)
#define WITH_VECTORS [[gnu::target("avx2,fma")]]
using Vector [[gnu::vector_size(32)]] = float;
#else
#define WITH_VECTORS
using Vector [[gnu::vector_size(16)]] = float;
#endif

/// Enough independent sums to fill the pipes, and few enough for the registers.
WITH_VECTORS void spin(uint64_t rounds) {
  const volatile float unknown = 0.5F;
  const Vector half = Vector{} + unknown;
  std::array<Vector, 12> sums{};
  for (Vector& sum : sums) {
    sum += unknown;
  }
  for (; rounds != 0; --rounds) {
#pragma GCC unroll 12
    for (Vector& sum : sums) {
      sum = sum * half + half;
    }
  }
  [[maybe_unused]] volatile float sink = 0;
  for (const Vector& sum : sums) {
    sink = sum[0] + sum[1];
  }
}

}  // namespace

/// Shares `rounds` among the threads.
extern "C" [[gnu::visibility("default")]] void run_fma_loop(uint64_t rounds, uint32_t threads) {
  std::vector<std::thread> others;
  while (others.size() + 1 < threads) {
    others.emplace_back(spin, rounds / threads);
  }
  spin(rounds / threads);
  for (std::thread& other : others) {
    other.join();
  }
}
