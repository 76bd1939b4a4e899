#include "window.hpp"

namespace tenon::reference {
namespace {

std::span<const int64_t> spatial_extents(const Value& value, bool channels_last) {
  return value.shape().subspan(channels_last ? 1 : 2, value.rank() - 2);
}

}  // namespace

Images::Images(const Value& value, bool channels_last)
    : count(value.extent(0)),
      channels(value.extent(channels_last ? value.rank() - 1 : 1)),
      positions(product(spatial_extents(value, channels_last))),
      channel_stride(channels_last ? 1 : positions),
      position_stride(channels_last ? channels : 1) {}

Window::Window(const Node& node, std::span<const int64_t> kernel)
    : taps_(product(kernel)), transposed_(node.op() == Op::ConvTranspose) {
  const auto input = spatial_extents(node.input(0), node.flag("channels_last"));
  const auto output = spatial_extents(node.output(), node.flag("channels_last"));
  const auto pads = node.integers("pads");
  for (size_t i = kernel.size(); i-- > 0;) {
    axes_.push_back({input[i], output[i], kernel[i], node.integers("strides")[i],
                     node.integers("dilations")[i], pads[i], pads[kernel.size() + i]});
  }
}

int64_t Window::source_along(const Axis& axis, int64_t output, int64_t tap) const {
  if (transposed_) {
    const int64_t scaled = output + axis.pad_begin - tap * axis.dilation;
    const bool is_fed = scaled >= 0 && scaled % axis.stride == 0;
    return is_fed && scaled / axis.stride < axis.input ? scaled / axis.stride : kNowhere;
  }
  const int64_t input = output * axis.stride + tap * axis.dilation - axis.pad_begin;
  if (input >= 0 && input < axis.input) {
    return input;
  }
  return input < axis.input + axis.pad_end ? kInPads : kNowhere;
}

int64_t Window::source(int64_t output_position, int64_t tap) const {
  int64_t position = 0;
  int64_t stride = 1;
  bool in_pads = false;
  for (const Axis& axis : axes_) {
    const int64_t input = source_along(axis, output_position % axis.output, tap % axis.kernel);
    if (input == kNowhere) {
      return kNowhere;
    }
    in_pads = in_pads || input == kInPads;
    position += input * stride;
    stride *= axis.input;
    output_position /= axis.output;
    tap /= axis.kernel;
  }
  return in_pads ? kInPads : position;
}

}  // namespace tenon::reference
