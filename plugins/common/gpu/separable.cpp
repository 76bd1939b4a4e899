#include "separable.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "half_range.hpp"
#include "product.hpp"

namespace tenon::gpu {
namespace {

bool has_constant_weights(const sdk::Node& conv) {
  return conv.input(1).is_constant() && (!conv.has_input(2) || conv.input(2).is_constant());
}

/// The kernel's `activation`: the bounds of a Clip, and whether HardSwish follows.
std::optional<std::vector<float>> find_activation(std::span<const sdk::Node> nodes) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (nodes.size() > 1) {
    return std::nullopt;
  }
  const Op op = nodes.empty() ? Op::Conv : nodes.front().op();
  if (op == Op::Clip) {
    return std::vector<float>{nodes.front().real("min"), nodes.front().real("max"), 0, 0};
  }
  if (op != Op::Conv && op != Op::Relu && op != Op::HardSwish) {
    return std::nullopt;
  }
  return std::vector<float>{op == Op::Relu ? 0 : -kInfinity, kInfinity,
                            op == Op::HardSwish ? 1.0F : 0, 0};
}

/// A row of float32 for each tap, and then one for the bias.
Slot pack_filter(Builder& builder, const sdk::Node& depthwise, const Window& window) {
  std::vector<sdk::Value> constants{depthwise.input(1)};
  if (depthwise.has_input(2)) {
    constants.push_back(depthwise.input(2));
  }
  const int64_t taps = window.taps();
  const int64_t channels = window.channels;
  const auto fill = [&](void* packed) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      float* column = static_cast<float*>(packed) + channel;
      for (int64_t tap = 0; tap < taps; ++tap) {
        column[tap * channels] = real_element(constants[0], channel * taps + tap);
      }
      column[taps * channels] = constants.size() > 1 ? real_element(constants[1], channel) : 0;
    }
  };
  return builder.pack(constants, "filter of " + std::to_string(taps) + " taps with its bias",
                      DType::Float32, (taps + 1) * channels, fill);
}

}  // namespace

bool joins_as_pointwise(std::span<const sdk::Node> chain, const sdk::Node& next,
                        const Traits& traits) {
  const sdk::Node& depthwise = chain.front();
  if (!traits.prefers_local_memory || next.op() != Op::Conv || next.is_quantized() ||
      !(next.input(0) == chain.back().output()) || !Window::check(next) ||
      !has_constant_weights(depthwise) || !has_constant_weights(next) ||
      depthwise.output().dtype() == DType::BFloat16 || !find_activation(chain.subspan(1))) {
    return false;
  }
  const Window filter(depthwise);
  const Window product(next);
  // Each tile of columns filters the operand again.
  constexpr int64_t kTileColumns = 32;
  constexpr double kMostTapsForAUnit = 50'000;
  const double taps = static_cast<double>(depthwise.output().count()) * filter.taps() *
                      divide_up(next.output().shape().back(), kTileColumns);
  return filter.kernel == Window::Axes{1, 3, 3} && filter.channels % 4 == 0 &&
         product.is_pointwise() && product.groups == 1 &&
         taps <= kMostTapsForAUnit * traits.compute_units;
}

std::span<const sdk::Node> pointwise_part(std::span<const sdk::Node> chain) {
  return {std::ranges::find(chain.subspan(1), Op::Conv, &sdk::Node::op), chain.end()};
}

void lower_separable(Builder& builder, const Work& work) {
  const std::span<const sdk::Node> ending = pointwise_part(work.nodes);
  const sdk::Node& pointwise = ending.front();
  const Window window(work.head());
  ProductShape shape = ProductShape::of_conv(pointwise);
  shape.window = window;
  shape.is_filtered = true;
  Weights weights = prepare_weights(builder, pointwise, filters_of(pointwise));
  const bool fits_half = result_fits_half(builder, pointwise, weights) &&
                         half_fit(builder.host(), work.head().input(1)) == HalfFit::Modest;
  Product product{"separable",
                  shape,
                  builder.read(work.head().input(0)),
                  std::move(weights),
                  builder.read_optional(pointwise, 2),
                  Epilogue::after_head(builder, ending, fits_half)};
  product.filter = pack_filter(builder, work.head(), window);
  product.activation = *find_activation({work.nodes.begin() + 1, ending.begin()});
  add_product(builder, work.nodes, std::move(product));
}

}  // namespace tenon::gpu
