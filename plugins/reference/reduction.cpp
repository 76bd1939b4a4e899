// Reductions, their arguments, and running sums and products.
#include <algorithm>
#include <limits>
#include <type_traits>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

template <typename W>
struct Reduction {
  Combine<W> combine;
  W identity;
};

template <typename W>
Reduction<W> reduction_of(const Node& node) {
  const DType dtype = node.output().dtype();
  constexpr W kInfinity = std::numeric_limits<W>::infinity();
  switch (node.op()) {
    case Op::ReduceProd:
      return {multiply<W>, 1};
    case Op::ReduceMax:
      return {maximum<W>, is_float(dtype) ? -kInfinity : lowest_value<W>(dtype)};
    case Op::ReduceMin:
      return {minimum<W>, is_float(dtype) ? kInfinity : highest_value<W>(dtype)};
    default:
      return {add<W>, 0};
  }
}

template <typename W>
W mean(W sum, int64_t count) {
  return std::is_integral_v<W> && count == 0 ? 0 : sum / static_cast<W>(count);
}

template <typename W>
Kernel reduce(StepBuilder& steps, const Node& node) {
  const Reduction<W> reduction = reduction_of<W>(node);
  const int64_t count = node.output().count();
  const int64_t divisor = node.op() == Op::ReduceMean ? node.input(0).count() / count : 1;
  const Walk walk(node.input(0).shape(), {strides_of(node.output().shape())});
  const Slot scratch = steps.scratch(count * sizeof(W));
  return [=](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    W* totals = call.scratch<W>(scratch);
    std::fill_n(totals, count, reduction.identity);
    walk.in_order([&](const Walk::Run& run) {
      for (int64_t i = 0; i < run.count; ++i) {
        W& total = totals[run.offsets[0] + i * run.strides[0]];
        total = reduction.combine(total, x[run.position + i]);
      }
    });
    const Writer<W> y = call.output<W>();
    for (int64_t i = 0; i < count; ++i) {
      y.set(i, mean(totals[i], divisor));
    }
  };
}

template <typename W>
Kernel arg_reduce(const Node& node) {
  const Lines lines(node.input(0), node.integer("axis"));
  const bool wants_last = node.text("ties") == "last";
  const auto beats = [wants_greatest = node.op() == Op::ArgMax](W a, W b) {
    return (is_nan(a) && !is_nan(b)) || (wants_greatest ? a > b : a < b);
  };
  return [=](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    call.parallel_for(lines.count, lines.length, [&](int64_t line, uint32_t) {
      const int64_t start = lines.start(line);
      int64_t best_index = 0;
      W best = 0;
      for (int64_t i = 0; i < lines.length; ++i) {
        const W value = x[start + i * lines.stride];
        if (i == 0 || (wants_last ? !beats(best, value) : beats(value, best))) {
          best = value;
          best_index = i;
        }
      }
      call.output_data<int64_t>()[line] = best_index;
    });
  };
}

template <typename W>
Kernel cumulate(const Node& node) {
  const Lines lines(node.input(0), node.integer("axis"));
  const Combine<W> combine = reduction_named<W>(node.text("reduction"));
  const W identity = node.text("reduction") == "mul" ? 1 : 0;
  return [=, exclusive = node.flag("exclusive"), reverse = node.flag("reverse")](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    const Writer<W> y = call.output<W>();
    call.parallel_for(lines.count, lines.length, [&](int64_t line, uint32_t) {
      const int64_t start = lines.start(line);
      W total = identity;
      for (int64_t i = 0; i < lines.length; ++i) {
        const int64_t place = start + (reverse ? lines.length - 1 - i : i) * lines.stride;
        const W before = total;
        total = combine(total, x[place]);
        y.set(place, exclusive ? before : total);
      }
    });
  };
}

}  // namespace

Kernel reduce_kernel(StepBuilder& steps, const Node& node) {
  return with_wide_type(node.input(0).dtype(),
                        [&]<typename W>(W) { return reduce<W>(steps, node); });
}

Kernel arg_reduce_kernel(StepBuilder& /*steps*/, const Node& node) {
  return with_wide_type(node.input(0).dtype(), [&]<typename W>(W) { return arg_reduce<W>(node); });
}

Kernel cumulate_kernel(StepBuilder& /*steps*/, const Node& node) {
  return with_wide_type(node.input(0).dtype(), [&]<typename W>(W) { return cumulate<W>(node); });
}

}  // namespace tenon::reference
