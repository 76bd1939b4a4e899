// ArgMax, ArgMin and TopK.
#include <algorithm>
#include <bit>
#include <limits>

#include "along_axis.hpp"
#include "arithmetic.hpp"
#include "families.hpp"

namespace tenon::cpu::vector {
namespace {

/// Whether a later element replaces the best so far. NaN beats every number.
template <typename T, bool Greatest, bool TakesLast>
bool replaces(T later, T best) {
  if constexpr (TakesLast) {
    return (Greatest ? later >= best : later <= best) || is_nan(later);
  } else {
    return !(Greatest ? later <= best : later >= best) && !is_nan(best);
  }
}

template <typename T, auto Replaces>
void find_in_rows(const AxisPass& pass) {
  for (size_t row = 0; row < pass.outer; ++row) {
    const T* x = static_cast<const T*>(pass.x) + row * pass.length;
    size_t found = 0;
    T best = x[0];
    for (size_t i = 1; i < pass.length; ++i) {
      if (Replaces(x[i], best)) [[unlikely]] {
        best = x[i];
        found = i;
      }
    }
    static_cast<int64_t*>(pass.y)[row] = static_cast<int64_t>(found);
  }
}

template <typename T, auto Replaces>
void find_in_columns(const AxisPass& pass) {
  constexpr size_t kStrip = 256;
  std::array<T, kStrip> best;
  for (size_t slab = 0; slab < pass.outer; ++slab) {
    for (size_t strip = 0; strip < pass.width; strip += kStrip) {
      const size_t width = std::min(kStrip, pass.width - strip);
      const T* x = static_cast<const T*>(pass.x) + slab * pass.length * pass.inner + strip;
      int64_t* y = static_cast<int64_t*>(pass.y) + slab * pass.inner + strip;
      std::copy_n(x, width, best.begin());
      std::fill_n(y, width, 0);
      for (size_t i = 1; i < pass.length; ++i) {
        for (size_t column = 0; column < width; ++column) {
          const T value = x[i * pass.inner + column];
          if (Replaces(value, best[column])) {
            best[column] = value;
            y[column] = static_cast<int64_t>(i);
          }
        }
      }
    }
  }
}

template <typename T, bool Greatest, bool TakesLast>
constexpr AxisKernels kFind{find_in_rows<T, replaces<T, Greatest, TakesLast>>,
                            find_in_columns<T, replaces<T, Greatest, TakesLast>>};

/// An integer that orders as the element does, with NaN greatest and both zeros equal.
int64_t rank_of(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t magnitude = bits & std::numeric_limits<int32_t>::max();
  if (is_nan(value)) {
    return std::numeric_limits<int32_t>::max();
  }
  return bits < 0 ? -magnitude : magnitude;
}

template <std::integral T>
int64_t rank_of(T value) {
  return value;
}

struct Candidate {
  int64_t rank;
  int64_t index;

  /// Better comes first.
  bool operator<(const Candidate& other) const {
    return rank != other.rank ? rank > other.rank : index < other.index;
  }
};

struct TopK {
  AroundAxis shape;
  size_t k;
  int64_t flip;  ///< All ones to turn the order round.

  /// How many candidates are collected before the worse ones are dropped.
  size_t capacity() const { return std::min(shape.length, 2 * k + 32); }

  template <typename T>
  void select(size_t line, const void* input, void* values, int64_t* indices,
              Candidate* candidates) const {
    const size_t slab = line / shape.inner;
    const size_t column = line % shape.inner;
    const T* x = static_cast<const T*>(input) + slab * shape.length * shape.inner + column;
    const size_t room = capacity();
    size_t count = 0;
    int64_t to_beat = 0;
    for (size_t i = 0; i < shape.length; ++i) {
      const int64_t rank = rank_of(x[i * shape.inner]) ^ flip;
      if (i > room && rank <= to_beat) {
        continue;
      }
      if (count == room) {
        std::nth_element(candidates, candidates + k - 1, candidates + count);
        to_beat = candidates[k - 1].rank;
        count = k;
      }
      candidates[count++] = {rank, static_cast<int64_t>(i)};
    }
    std::nth_element(candidates, candidates + k - 1, candidates + count);
    std::sort(candidates, candidates + k);
    for (size_t i = 0; i < k; ++i) {
      const size_t place = (slab * k + i) * shape.inner + column;
      indices[place] = candidates[i].index;
      static_cast<T*>(values)[place] = x[candidates[i].index * shape.inner];
    }
  }
};

}  // namespace

sdk::Answer supports_arg_reduce(const sdk::Node& node) {
  if (node.input(0).count() == 0 && node.output().count() != 0) {
    return sdk::decline("an empty axis has no best element");
  }
  return supports_common_number(node);
}

void lower_arg_reduce(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  const sdk::Value input = node.input(0);
  const bool takes_last = node.text("ties") == "last";
  const AxisKernels find = visit_common_number(input.dtype(), [&]<typename T>(T) {
    if (node.op() == Op::ArgMax) {
      return takes_last ? kFind<T, true, true> : kFind<T, true, false>;
    }
    return takes_last ? kFind<T, false, true> : kFind<T, false, false>;
  });
  const AlongAxis loop(steps.host(), find, around_axis(input.shape(), node.integer("axis")),
                       size_of(input.dtype()), {1, sizeof(int64_t)}, 0.7);
  const sdk::Slot x = steps.read(input);
  const sdk::Slot y = steps.write(node.output());
  add_step(steps, node, input.dtype(), kBaseline, [=](const sdk::Frame& frame) {
    loop.run(frame.host(), frame.data<const void>(x), frame.data<void>(y));
  });
}

void lower_top_k(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  const sdk::Value input = node.input(0);
  const TopK top{around_axis(input.shape(), node.integer("axis")),
                 static_cast<size_t>(node.integer("k")), node.flag("largest") ? 0 : -1};
  const auto select =
      visit_common_number(input.dtype(), []<typename T>(T) { return &TopK::select<T>; });
  const size_t lines = top.shape.outer * top.shape.inner;
  const Work work(steps.host(), lines,
                  static_cast<double>(lines * (top.shape.length + 50 * top.k)));
  const sdk::Slot x = steps.read(input);
  const sdk::Slot values = steps.write(node.output(0));
  const sdk::Slot indices = steps.write(node.output(1));
  const sdk::Slot scratch = steps.scratch(work.workers() * top.capacity() * sizeof(Candidate));
  add_step(steps, node, input.dtype(), kBaseline, [=](const sdk::Frame& frame) {
    work.run(frame.host(), [&](size_t begin, size_t end, uint32_t worker) {
      for (size_t line = begin; line < end; ++line) {
        (top.*select)(line, frame.data<const void>(x), frame.data<void>(values),
                      frame.data<int64_t>(indices),
                      frame.data<Candidate>(scratch) + worker * top.capacity());
      }
    });
  });
}

}  // namespace tenon::cpu::vector
