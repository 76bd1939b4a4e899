// Cumulate and Iota: each element follows from the one before it.
#include "arithmetic.hpp"
#include "axes.hpp"
#include "families.hpp"

namespace tenon::cpu::vector {
namespace {

struct Scan {
  AroundAxis shape;
  bool exclusive;
  bool reverse;

  /// Floats run in double, so that rounding does not build up along the axis.
  template <typename T, bool Multiplies>
  void run(const void* input, void* output, size_t slab) const {
    using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    constexpr size_t kStrip = 64;
    const T* x = static_cast<const T*>(input) + slab * shape.length * shape.inner;
    T* y = static_cast<T*>(output) + slab * shape.length * shape.inner;
    std::array<Total, kStrip> totals;
    for (size_t strip = 0; strip < shape.inner; strip += kStrip) {
      const size_t width = std::min(kStrip, shape.inner - strip);
      std::fill_n(totals.begin(), width, Multiplies ? 1 : 0);
      for (size_t i = 0; i < shape.length; ++i) {
        const size_t row = (reverse ? shape.length - 1 - i : i) * shape.inner + strip;
        for (size_t column = 0; column < width; ++column) {
          const Total before = totals[column];
          const Total term = x[row + column];
          totals[column] = Multiplies ? product_of(before, term) : sum_of(before, term);
          y[row + column] = static_cast<T>(exclusive ? before : totals[column]);
        }
      }
    }
  }
};

template <typename T>
void count_up(void* y, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<T*>(y)[i] = static_cast<T>(i);
  }
}

}  // namespace

void lower_cumulate(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  const sdk::Value input = node.input(0);
  const Scan scan{around_axis(input.shape(), node.integer("axis")), node.flag("exclusive"),
                  node.flag("reverse")};
  const auto run = visit_common_number(input.dtype(), [&]<typename T>(T) {
    return node.text("reduction") == "mul" ? &Scan::run<T, true> : &Scan::run<T, false>;
  });
  const Work work(steps.host(), scan.shape.outer, static_cast<double>(input.count()));
  const sdk::Slot x = steps.read(input);
  const sdk::Slot y = steps.write_over(node.output(), input);
  add_step(steps, node, input.dtype(), kBaseline, [=](const sdk::Frame& frame) {
    work.run(frame.host(), [&](size_t begin, size_t end, uint32_t /*worker*/) {
      for (size_t slab = begin; slab < end; ++slab) {
        (scan.*run)(frame.data<const void>(x), frame.data<void>(y), slab);
      }
    });
  });
}

sdk::Answer supports_iota(const sdk::Node& node) {
  const DType dtype = node.output().dtype();
  return is_common_number(dtype) ? sdk::accept() : decline_type(node, dtype);
}

void lower_iota(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  const DType dtype = node.output().dtype();
  const auto fill = visit_common_number(dtype, []<typename T>(T) { return count_up<T>; });
  const auto count = static_cast<size_t>(node.output().count());
  const sdk::Slot y = steps.write(node.output());
  add_step(steps, node, dtype, kBaseline,
           [=](const sdk::Frame& frame) { fill(frame.data<void>(y), count); });
}

}  // namespace tenon::cpu::vector
