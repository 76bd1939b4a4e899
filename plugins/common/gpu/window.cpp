#include "window.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace tenon::gpu {
namespace {

Window::Axes widen(std::span<const int64_t> values, int64_t missing) {
  Window::Axes axes{missing, missing, missing};
  std::ranges::copy(values, axes.end() - values.size());
  return axes;
}

std::span<const int64_t> spatial_extents(const sdk::Value& value) {
  return value.shape().subspan(1, value.rank() - 2);
}

/// With it, mul_hi(2 n, reciprocal) is n / divisor as long as n * divisor < 2^31.
int64_t reciprocal(int64_t divisor) {
  return static_cast<int32_t>((int64_t{1} << 31) / std::max<int64_t>(divisor, 1) + 1);
}

}  // namespace

sdk::Answer Window::check(const sdk::Node& node) {
  if (!node.flag("channels_last") || node.input(0).rank() > 5) {
    return sdk::decline("only channels-last convolutions over up to three axes are implemented");
  }
  const Window window(node);
  // Kernels compute the offsets of taps in the padding too, before they discard them.
  auto reach = static_cast<double>(window.images * window.channels);
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t positions = node.op() == Op::ConvTranspose ? 1 : window.output[axis];
    const double last = static_cast<double>(positions - 1) * window.strides[axis] +
                        static_cast<double>(window.kernel[axis] - 1) * window.dilations[axis];
    reach *= std::max<double>(window.input[axis], last + 1 + std::abs(window.pads[axis]));
  }
  const int64_t inner = window.channels / window.groups;
  const double divided = static_cast<double>(window.taps()) * std::max(inner, window.taps()) *
                         std::max<int64_t>(inner, 1);
  if (reach >= 0x1p30 || (!window.is_pointwise() && divided >= 0x1p31)) {
    return sdk::decline("the window is too large for 32-bit offsets");
  }
  return sdk::accept();
}

Window::Window(const sdk::Node& node)
    : images(node.input(0).extent(0)),
      channels(node.input(0).shape().back()),
      groups(node.integer("groups")),
      input(widen(spatial_extents(node.input(0)), 1)),
      output(widen(spatial_extents(node.output()), 1)),
      kernel(widen(node.input(1).shape().subspan(2), 1)),
      strides(widen(node.integers("strides"), 1)),
      dilations(widen(node.integers("dilations"), 1)),
      pads(widen(node.integers("pads").first(node.input(0).rank() - 2), 0)) {}

bool Window::is_pointwise() const {
  return taps() == 1 && input == output && strides == Axes{1, 1, 1} && pads == Axes{};
}

std::string Window::describe() const {
  const auto text = [](const Axes& axes) {
    return std::to_string(axes[0]) + "x" + std::to_string(axes[1]) + "x" + std::to_string(axes[2]);
  };
  return " input=" + text(input) + " kernel=" + text(kernel) + " strides=" + text(strides) +
         " dilations=" + text(dilations);
}

void Window::pass(Dispatch& dispatch) const {
  const auto add = [&](const Axes& axes, int64_t fourth) {
    dispatch.ints({axes[2], axes[1], axes[0], fourth});
  };
  const int64_t inner = channels / groups;
  add(input, channels);
  add(output, images);
  add(kernel, inner);
  add(strides, reciprocal(inner));
  add(dilations, reciprocal(kernel[2]));
  add(pads, reciprocal(kernel[1]));
}

}  // namespace tenon::gpu
