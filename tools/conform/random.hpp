#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::conform {

/// A seeded source of choices. Unlike the standard distributions, it draws the same everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  static Random named(std::string_view name, uint64_t seed = 0) {
    for (const char character : name) {
      seed = Random(seed + static_cast<uint8_t>(character)).bits();
    }
    return Random(seed);
  }

  /// SplitMix64.
  uint64_t bits() {
    uint64_t word = state_ += 0x9E3779B97F4A7C15U;
    word = (word ^ (word >> 30U)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27U)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31U);
  }

  /// Both ends included. An empty range gives `low`.
  int64_t between(int64_t low, int64_t high) {
    return high <= low ? low : low + static_cast<int64_t>(bits() % (high - low + 1));
  }

  size_t below(size_t count) { return between(0, static_cast<int64_t>(count) - 1); }

  double real(double low, double high) {
    return low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53;
  }

  bool chance(double probability) { return real(0, 1) < probability; }

  template <typename Items>
  auto pick(const Items& items) {
    return *(std::begin(items) + below(std::size(items)));
  }

  template <typename T>
  T pick(std::initializer_list<T> items) {
    return *(items.begin() + below(items.size()));
  }

  /// The numbers below `count`, in any order.
  std::vector<int64_t> permutation(size_t count) {
    std::vector<int64_t> order(count);
    for (size_t i = 0; i < count; ++i) {
      order[i] = static_cast<int64_t>(i);
      std::swap(order[i], order[below(i + 1)]);
    }
    return order;
  }

 private:
  uint64_t state_;
};

}  // namespace tenon::conform
