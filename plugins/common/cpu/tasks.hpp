// Cuts a step's work into tasks. The cuts are fixed at compile time, so a result never depends on
// which thread takes which task.
#pragma once

#include <algorithm>
#include <cstddef>

#include <tenon/sdk/step_builder.hpp>

namespace tenon::cpu {

template <typename T>
inline constexpr size_t kLine = TENON_ALIGNMENT / sizeof(T);
inline constexpr size_t kLineFloats = kLine<float>;

constexpr size_t divide_up(size_t value, size_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// How many floats hold `count` elements of T.
template <typename T>
constexpr size_t floats_for(size_t count) {
  return divide_up(count * sizeof(T), sizeof(float));
}

constexpr size_t round_up(size_t value, size_t unit) {
  return divide_up(value, unit) * unit;
}

struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

/// [0, total) in nearly equal parts that begin at multiples of `unit`. No part is empty, unless
/// `total` is 0.
class Split {
 public:
  Split() = default;

  Split(size_t total, size_t unit, size_t wanted_parts)
      : total_(total),
        unit_(unit),
        units_(divide_up(total, unit)),
        parts_(std::max<size_t>(1, std::min(wanted_parts, units_))) {}

  /// The fewest parts of at most `limit`, or of one unit if that is more.
  static Split at_most(size_t total, size_t unit, size_t limit) {
    return {total, unit, divide_up(divide_up(total, unit), std::max<size_t>(1, limit / unit))};
  }

  size_t total() const { return total_; }
  size_t parts() const { return parts_; }
  size_t largest() const { return std::min(total_, divide_up(units_, parts_) * unit_); }
  Range operator[](size_t part) const { return {boundary(part), boundary(part + 1)}; }

 private:
  size_t boundary(size_t part) const { return std::min(total_, units_ * part / parts_ * unit_); }

  size_t total_ = 0;
  size_t unit_ = 1;
  size_t units_ = 0;
  size_t parts_ = 1;
};

/// One thread for work that would take less time than waking the others.
inline size_t threads_for(double multiply_adds, size_t threads) {
  constexpr double kLeastForEach = 100'000;
  return static_cast<size_t>(
      std::clamp(multiply_adds / kLeastForEach, 1.0, static_cast<double>(threads)));
}

/// A step's tasks, each with scratch of its own while it runs.
class Tasks {
 public:
  Tasks() = default;

  /// With `threads` 1, all run on the caller's thread.
  Tasks(sdk::StepBuilder& steps, size_t count, size_t threads, size_t scratch_floats)
      : count_(count),
        copies_(threads > 1 ? std::min<size_t>(count, steps.host().threads()) : 1),
        scratch_floats_(round_up(scratch_floats, kLineFloats)) {
    if (scratch_floats != 0) {
      scratch_ = steps.scratch(copies_ * scratch_floats_ * sizeof(float));
    }
  }

  /// Calls body(task, scratch) for each task.
  template <typename T = float, typename Body>
  void run(const sdk::Frame& frame, const Body& body) const {
    auto* scratch = frame.data<T>(scratch_);
    const size_t stride = scratch_floats_ * sizeof(float) / sizeof(T);
    if (copies_ <= 1) {
      for (size_t task = 0; task < count_; ++task) {
        body(task, scratch);
      }
      return;
    }
    frame.host().parallel_for(count_, [&](size_t task, size_t worker) {
      body(task, scratch + (copies_ == count_ ? task : worker) * stride);
    });
  }

 private:
  size_t count_ = 0;
  size_t copies_ = 1;
  size_t scratch_floats_ = 0;
  sdk::Slot scratch_;
};

}  // namespace tenon::cpu
