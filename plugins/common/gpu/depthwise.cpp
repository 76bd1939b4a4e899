// Float convolutions over one or two axes with one filter for each channel.
#include <memory>
#include <utility>

#include "family.hpp"
#include "product.hpp"
#include "separable.hpp"

namespace tenon::gpu {
namespace {

struct Depthwise {
  Window window;
  Slot x;
  Weights weights;
  Slot bias;
  Epilogue epilogue;
};

struct Variant {
  /// Output pixels of a row that a work-item takes, in a kernel built for the window's size and
  /// stride. With 0 it takes one, and the kernel serves any window.
  int columns;
  int group_size;
  bool reads_images;
};

Recipe make_recipe(const Depthwise& conv, const Variant& variant) {
  const Window& window = conv.window;
  Kernel kernel{"depthwise", "depthwise"};
  if (variant.columns != 0) {
    kernel.define("SIZE", window.kernel[2])
        .define("STRIDE", variant.columns == 1 ? 1 : window.strides[2])
        .define("ITEM_COLUMNS", variant.columns)
        .define("A_TYPE", static_cast<int>(conv.x.dtype))
        .define("B_TYPE", static_cast<int>(conv.weights.slot.dtype))
        .define("IMAGES", variant.reads_images ? 1 : 0);
  }
  const int64_t items = window.images * window.output[1] *
                        divide_up(window.output[2], std::max(variant.columns, 1)) *
                        divide_up(window.channels, 4);
  Dispatch dispatch = Dispatch::per_item(std::move(kernel), items, variant.group_size);
  for (const Slot operand : {conv.x, conv.weights.slot}) {
    variant.reads_images ? dispatch.image(operand) : dispatch.read(operand);
  }
  window.pass(dispatch.read(conv.bias).integer(items));
  conv.epilogue.pass(dispatch);
  Recipe recipe{conv.weights.preparation};
  recipe.dispatches.push_back(std::move(dispatch));
  return recipe;
}

/// The likely fastest first, and the plainest last.
std::vector<Variant> rank_variants(const Depthwise& conv, const Traits& traits) {
  const Window& window = conv.window;
  const int64_t size = window.kernel[2];
  std::vector<Variant> variants;
  if ((size == 3 || size == 5) && window.kernel[1] == size && window.strides[2] <= 2 &&
      window.dilations == Window::Axes{1, 1, 1} && window.channels % 4 == 0 &&
      conv.x.dtype != DType::BFloat16) {
    const bool has_images = fits_image(conv.x, traits) && fits_image(conv.weights.slot, traits);
    // Wider items share loads, but there must be enough of them to fill the device.
    const bool is_large = conv.epilogue.output().count / 16 >= 512 * traits.compute_units;
    for (const int group_size : {128, 64, 256}) {
      for (const bool reads_images : {traits.prefers_images, !traits.prefers_images}) {
        for (const int columns : {is_large ? 4 : 1, 2, is_large ? 1 : 4}) {
          if (has_images || !reads_images) {
            variants.push_back({columns, group_size, reads_images});
          }
        }
      }
    }
  }
  for (const int group_size : {128, 64}) {
    variants.push_back({0, group_size, false});
  }
  return variants;
}

std::optional<sdk::Answer> supports_depthwise(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() != Op::Conv || !is_float(node.output().dtype()) || !Window::check(node)) {
    return std::nullopt;
  }
  const bool is_depthwise = Window(node).is_depthwise(node.input(1).extent(0));
  return is_depthwise ? std::optional(sdk::accept()) : std::nullopt;
}

bool extends_depthwise(std::span<const sdk::Node> chain, const sdk::Node& next,
                       const Traits& traits) {
  const std::span<const sdk::Node> ending = pointwise_part(chain);
  return ending.empty()
             ? Epilogue::extends(chain, next, traits) || joins_as_pointwise(chain, next, traits)
             : Epilogue::extends(ending, next, traits);
}

void lower_depthwise(Builder& builder, const Work& work) {
  if (!pointwise_part(work.nodes).empty()) {
    lower_separable(builder, work);
    return;
  }
  const sdk::Node& node = work.head();
  const Window window(node);
  Weights weights = prepare_weights(
      builder, node, {node.input(1), 1, {window.taps(), 1}, {window.channels, window.taps()}});
  const bool fits_half = result_fits_half(builder, node, weights);
  const auto conv = std::make_shared<const Depthwise>(Depthwise{
      window, builder.read(node.input(0)), std::move(weights), builder.read_optional(node, 2),
      Epilogue::after_head(builder, work.nodes, fits_half)});

  using std::to_string;
  const bool has_half_weights = conv->weights.slot.dtype == DType::Float16;
  std::vector<Candidate> candidates;
  for (const Variant& variant : rank_variants(*conv, builder.traits())) {
    const std::string kind =
        variant.columns == 0
            ? "any"
            : (variant.reads_images ? "image_x" : "direct_x") + to_string(variant.columns);
    candidates.push_back({(has_half_weights ? "depthwise_f32_f16w_" : "depthwise_f32_") + kind +
                              "_g" + to_string(variant.group_size),
                          DType::Float32, [=] { return make_recipe(*conv, variant); }});
  }
  const std::string problem = "depthwise batch=" + to_string(window.images) +
                              " channels=" + to_string(window.channels) + window.describe() +
                              " a=" + short_name(conv->x.dtype) +
                              " b=" + short_name(conv->weights.slot.dtype);
  const size_t plainest = candidates.size() - 1;
  builder.add_tuned(work.nodes, problem, std::move(candidates), plainest);
}

}  // namespace

extern const Family kDepthwise{supports_depthwise, lower_depthwise, extends_depthwise};

}  // namespace tenon::gpu
