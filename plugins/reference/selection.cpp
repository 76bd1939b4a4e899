// Operators that choose elements by their values: TopK, NonZero, NonMaxSuppression and Unique.
#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

template <typename W>
struct Candidate {
  W value;
  int64_t index;
};

/// Puts the best `count` candidates first, in order. Of equal ones the lower index is better.
template <typename W>
void rank(std::span<Candidate<W>> candidates, int64_t count, bool largest) {
  const auto is_better = [largest](const Candidate<W>& a, const Candidate<W>& b) {
    if (sorts_before(a.value, b.value)) {
      return !largest;
    }
    return sorts_before(b.value, a.value) ? largest : a.index < b.index;
  };
  std::partial_sort(candidates.begin(), candidates.begin() + count, candidates.end(), is_better);
}

template <typename W>
Kernel top_k(StepBuilder& steps, const Node& node) {
  const Lines input(node.input(0), node.integer("axis"));
  const Lines output(node.output(), node.integer("axis"));
  const WorkerScratch<Candidate<W>> room(steps, input.length);
  return [=, largest = node.flag("largest")](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    const Writer<W> values = call.output<W>(0);
    call.parallel_for(input.count, 4 * input.length, [&](int64_t line, uint32_t worker) {
      const std::span candidates(call.scratch(room, worker), input.length);
      const int64_t start = input.start(line);
      for (int64_t i = 0; i < input.length; ++i) {
        candidates[i] = {x[start + i * input.stride], i};
      }
      rank(candidates, output.length, largest);
      for (int64_t i = 0; i < output.length; ++i) {
        const int64_t place = output.start(line) + i * output.stride;
        values.set(place, candidates[i].value);
        call.output_data<int64_t>(1)[place] = candidates[i].index;
      }
    });
  };
}

/// Overlaps are computed in float, as by the runtimes that thresholds were chosen on.
struct Box {
  Box(const float* numbers, bool is_centered) {
    for (size_t axis = 0; axis < 2; ++axis) {
      const float first = numbers[axis];
      const float second = numbers[axis + 2];
      low[axis] = is_centered ? first - second / 2 : std::min(first, second);
      high[axis] = is_centered ? first + second / 2 : std::max(first, second);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  bool overlaps(const Box& other, float max_overlap) const {
    float shared = 1;
    for (size_t axis = 0; axis < 2; ++axis) {
      const float side =
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]);
      shared *= std::max(side, 0.0F);
    }
    return shared > 0 && shared / (area() + other.area() - shared) > max_overlap;
  }

  std::array<float, 2> low;
  std::array<float, 2> high;
};

/// Moves the candidates that survive to the front, and returns their number.
int64_t suppress(const Call& call, std::span<Candidate<double>> ranked, const float* boxes,
                 bool is_centered, float max_overlap, int64_t limit) {
  int64_t taken = 0;
  for (size_t i = 0; i < ranked.size() && taken < limit && !call.is_cancelled(); ++i) {
    const Box box(boxes + 4 * ranked[i].index, is_centered);
    const auto is_too_close = [&](const Candidate<double>& other) {
      return box.overlaps(Box(boxes + 4 * other.index, is_centered), max_overlap);
    };
    if (std::none_of(ranked.begin(), ranked.begin() + taken, is_too_close)) {
      ranked[taken++] = ranked[i];
    }
  }
  return taken;
}

/// Negative, zero or positive as row a of x sorts before, with or after row b.
template <typename W>
int compare_rows(const Reader<W>& x, int64_t width, int64_t a, int64_t b) {
  for (int64_t i = 0; i < width; ++i) {
    const W left = x[a * width + i];
    const W right = x[b * width + i];
    if (sorts_before(left, right) || sorts_before(right, left)) {
      return sorts_before(left, right) ? -1 : 1;
    }
  }
  return 0;
}

/// Writes Unique's results. `order` has the rows in the order in which groups are numbered, and on
/// entry `inverse` has the first row of each row's group.
void number_groups(const Call& call, std::span<const int64_t> order) {
  auto* first = call.output_data<int64_t>(0);
  auto* inverse = call.output_data<int64_t>(1);
  auto* occurrences = call.output_data<int64_t>(2);
  std::fill_n(first, order.size(), 0);
  std::fill_n(occurrences, order.size(), 0);
  int64_t count = 0;
  for (const int64_t row : order) {
    if (inverse[row] == row) {
      first[count] = row;
      inverse[row] = count++;
    } else {
      inverse[row] = inverse[inverse[row]];
    }
    ++occurrences[inverse[row]];
  }
  *call.output_data<int64_t>(3) = count;
}

template <typename W>
Kernel unique(StepBuilder& steps, const Node& node) {
  const int64_t rows = node.input(0).extent(0);
  const int64_t width = node.input(0).extent(1);
  const Slot scratch = steps.scratch(rows * sizeof(int64_t));
  return [=, sorted = node.flag("sorted")](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    const std::span order(call.scratch<int64_t>(scratch), rows);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      const int comparison = compare_rows(x, width, a, b);
      return comparison != 0 ? comparison < 0 : a < b;
    });
    auto* leaders = call.output_data<int64_t>(1);
    for (int64_t i = 0; i < rows; ++i) {
      const bool repeats = i > 0 && compare_rows(x, width, order[i - 1], order[i]) == 0;
      leaders[order[i]] = repeats ? leaders[order[i - 1]] : order[i];
    }
    if (!sorted) {
      std::iota(order.begin(), order.end(), 0);
    }
    number_groups(call, order);
  };
}

}  // namespace

Kernel top_k_kernel(StepBuilder& steps, const Node& node) {
  return with_wide_type(node.input(0).dtype(),
                        [&]<typename W>(W) { return top_k<W>(steps, node); });
}

Kernel unique_kernel(StepBuilder& steps, const Node& node) {
  return with_wide_type(node.input(0).dtype(),
                        [&]<typename W>(W) { return unique<W>(steps, node); });
}

Kernel non_zero_kernel(StepBuilder& /*steps*/, const Node& node) {
  return [shape = to_extents(node.input(0).shape())](const Call& call) {
    const Reader<double> x = call.input<double>(0);
    const int64_t elements = product(shape);
    auto* coordinates = call.output_data<int64_t>(0);
    std::fill_n(coordinates, std::ssize(shape) * elements, 0);
    int64_t count = 0;
    for (int64_t i = 0; i < elements; ++i) {
      if (x[i] == 0) {
        continue;
      }
      int64_t rest = i;
      for (int64_t axis = std::ssize(shape); axis-- > 0;) {
        coordinates[axis * elements + count] = rest % shape[axis];
        rest /= shape[axis];
      }
      ++count;
    }
    *call.output_data<int64_t>(1) = count;
  };
}

Kernel non_max_suppression_kernel(StepBuilder& steps, const Node& node) {
  const int64_t images = node.input(1).extent(0);
  const int64_t classes = node.input(1).extent(1);
  const int64_t boxes = node.input(1).extent(2);
  const int64_t limit = node.integer("limit");
  const bool is_centered = node.text("box") == "center";
  const Slot scratch = steps.scratch(boxes * sizeof(Candidate<double>));
  return [=, room = node.output(0).count()](const Call& call) {
    auto* candidates = call.scratch<Candidate<double>>(scratch);
    auto* selected = call.output_data<int64_t>(0);
    std::fill_n(selected, room, 0);
    int64_t count = 0;
    for (int64_t line = 0; boxes != 0 && line < images * classes; ++line) {
      const float* scores = call.input_data<float>(1) + line * boxes;
      int64_t eligible = 0;
      for (int64_t box = 0; box < boxes; ++box) {
        if (!call.has_input(3) || scores[box] > *call.input_data<float>(3)) {
          candidates[eligible++] = {scores[box], box};
        }
      }
      const std::span ranked(candidates, eligible);
      rank(ranked, eligible, true);
      const int64_t image = line / classes;
      const int64_t taken = suppress(call, ranked, call.input_data<float>(0) + image * boxes * 4,
                                     is_centered, *call.input_data<float>(2), limit);
      for (const Candidate<double>& candidate : ranked.first(taken)) {
        std::ranges::copy(std::array{image, line % classes, candidate.index},
                          selected + 3 * count++);
      }
    }
    *call.output_data<int64_t>(1) = count;
  };
}

}  // namespace tenon::reference
