// Shares a step's work between threads, where that repays the fork.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <tenon/sdk/host.hpp>

namespace tenon::cpu::vector {

constexpr size_t divide_up(size_t a, size_t b) {
  return (a + b - 1) / b;
}

/// Units of work whose results do not depend on how they are grouped into tasks.
class Work {
 public:
  Work() = default;

  /// `nanoseconds` is a rough time for all the units on one core.
  Work(const sdk::Host& host, size_t units, double nanoseconds) : units_(units) {
    // A fork costs about 2 us, and the data then moves between the cores' caches.
    constexpr double kShortestTask = 4000;
    constexpr double kTasksPerThread = 4;
    const size_t threads = host.threads();
    if (threads > 1) {
      const double most = kTasksPerThread * static_cast<double>(threads);
      const auto tasks = static_cast<size_t>(std::clamp(nanoseconds / kShortestTask, 1.0, most));
      tasks_ = std::min(tasks > threads ? tasks - tasks % threads : tasks, units);
    }
    workers_ = tasks_ > 1 ? threads : 1;
  }

  /// The bound on the `worker` that a body sees.
  size_t workers() const { return workers_; }

  /// Calls body(begin, end, worker) for ranges that cover the units. The body must not throw.
  template <typename Body>
  void run(const sdk::Host& host, const Body& body) const {
    if (tasks_ <= 1) {
      body(size_t{0}, units_, uint32_t{0});
      return;
    }
    host.parallel_for(tasks_, [&](size_t task, uint32_t worker) {
      body(units_ * task / tasks_, units_ * (task + 1) / tasks_, worker);
    });
  }

 private:
  size_t units_ = 0;
  size_t tasks_ = 1;
  size_t workers_ = 1;
};

struct Rectangle {
  size_t row;
  size_t rows;
  size_t column;
  size_t columns;
};

/// Covers the cells from `begin` to `end` of a row-major grid with at most three rectangles.
template <typename Visit>
void for_each_rectangle(size_t begin, size_t end, size_t width, const Visit& visit) {
  while (begin < end) {
    const size_t column = begin % width;
    const size_t columns = std::min(width - column, end - begin);
    const size_t rows = columns == width ? (end - begin) / width : 1;
    visit(Rectangle{begin / width, rows, column, columns});
    begin += rows * columns;
  }
}

}  // namespace tenon::cpu::vector
