// Conv and MatMul of two quantized factors, IntegerConv and IntegerMatMul.
#include <algorithm>
#include <bit>
#include <limits>
#include <memory>
#include <utility>

#include "family.hpp"
#include "integer_tiling.hpp"
#include "packed_levels.hpp"
#include "sum_ending.hpp"

namespace tenon::gpu {
namespace {

/// Up to this many products of two uint8 cannot overflow.
constexpr int64_t kSafeDepth = std::numeric_limits<int32_t>::max() / (255 * 255) / 4 * 4;

struct IntegerProduct {
  ProductShape shape;
  bool is_convolution;
  Slot a;
  ZeroPoint a_zero;
  PackedLevels b;
  SumEnding ending;
};

bool is_convolution(const sdk::Node& node) {
  return node.op() == Op::Conv || node.op() == Op::IntegerConv;
}

std::optional<ProductShape> shape_of(const sdk::Node& node) {
  return is_convolution(node) ? ProductShape::of_conv(node) : ProductShape::of_mat_mul(node);
}

/// How far from their zero points a quantized factor's levels can be.
int64_t reach_of(const sdk::Node& node, size_t factor) {
  const int32_t lowest = lowest_level(node.input(factor).dtype());
  const auto [least, most] = std::ranges::minmax(known_zero_points(node, factor));
  return std::max(most - lowest, lowest + 255 - least);
}

sdk::Answer check_quantized(const sdk::Node& node, const ProductShape& shape) {
  if (node.input_quantization(0) == nullptr || node.input_quantization(1) == nullptr) {
    return sdk::decline("only one factor is quantized");
  }
  if (node.has_input(2) &&
      (!node.input(2).is_constant() || node.input_quantization(2) != nullptr)) {
    return sdk::decline("the int8 kernels need a constant float32 bias");
  }
  if (shape.depth * reach_of(node, 0) * reach_of(node, 1) > std::numeric_limits<int32_t>::max()) {
    return sdk::decline("so long a sum could overflow int32");
  }
  return sdk::accept();
}

std::optional<sdk::Answer> supports_integer_products(const sdk::Node& node, const Traits& traits) {
  const Op op = node.op();
  if (node.is_quantized() ? op != Op::Conv && op != Op::MatMul
                          : op != Op::IntegerConv && op != Op::IntegerMatMul) {
    return std::nullopt;
  }
  if (is_convolution(node) && !Window::check(node)) {
    return Window::check(node);
  }
  if (traits.max_inputs < 8) {
    return sdk::decline("the int8 kernels read more buffers than the device allows");
  }
  const std::optional<ProductShape> shape = shape_of(node);
  if (!shape) {
    return sdk::decline("the operands broadcast over more than four separate axes");
  }
  if (PackedLevels::bytes(node) > std::min(static_cast<double>(traits.max_buffer_bytes), 0x1p31)) {
    return sdk::decline("its padded weights exceed the device's largest buffer");
  }
  return node.is_quantized() ? check_quantized(node, *shape) : sdk::accept();
}

bool is_depthwise(const sdk::Node& node) {
  return is_convolution(node) && node.input(1).is_constant() &&
         !known_zero_points(node, 1).empty() && Window(node).is_depthwise(node.input(1).extent(0));
}

void lower_integer_depthwise(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Window window(node);
  const int64_t items = node.output().count() / window.channels * divide_up(window.channels, 4);
  Dispatch dispatch = Dispatch::per_item({"integer_depthwise", "integer_depthwise"}, items);
  dispatch.read(builder.read(node.input(0))).read(pack_depthwise_levels(builder, node));
  ZeroPoint(builder, node, 0).pass(dispatch);
  window.pass(dispatch.integer(items));
  SumEnding(builder, work.nodes).pass(dispatch);
  builder.add(work.nodes, "depthwise_i8", DType::Int8, {dispatch});
}

/// How many terms, from a multiple of that, are an aligned vector of the first factor.
int64_t run_of(const ProductShape& shape) {
  if (!shape.has_vectors()) {
    return 1;
  }
  return shape.adjacent_terms() % 16 == 0 ? 16 : 4;
}

Recipe make_recipe(const IntegerProduct& product, const IntegerTiling& tiling, DotProduct dot) {
  const ProductShape& shape = product.shape;
  Kernel kernel{"integer_gemm", "integer_gemm"};
  kernel.define("GROUP", tiling.group_size())
      .define("WINDOW_AXES", shape.window ? 3 : 0)
      .define("DOT", static_cast<int>(dot));
  Dispatch dispatch =
      Dispatch::per_group(std::move(kernel), {tiling.groups(shape), 1, 1}, tiling.group_size());
  product.a_zero.pass(dispatch.read(product.a).read(product.b.slot));
  product.b.zero.pass(dispatch);
  dispatch.ints({std::countr_zero(tiling.columns / 4), std::countr_zero(tiling.slice_size())})
      .mode(run_of(shape))
      .integer(product.is_convolution ? shape.columns : 0);
  shape.pass(dispatch, tiling.slice_depth(shape));
  product.ending.pass(dispatch);
  shape.pass_window(dispatch);
  Recipe recipe{product.b.preparation};
  recipe.dispatches.push_back(std::move(dispatch));
  return recipe;
}

const char* name_of(DotProduct dot) {
  switch (dot) {
    case DotProduct::Khronos:
      return "khr_dot";
    case DotProduct::Arm:
      return "arm_dot";
    case DotProduct::Qualcomm:
      return "qcom_dot";
    case DotProduct::Nvidia:
      return "dp4a";
    default:
      return "plain";
  }
}

void lower_integer_products(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  if (is_depthwise(node)) {
    lower_integer_depthwise(builder, work);
    return;
  }
  const ProductShape shape = shape_of(node).value();
  const auto product = std::make_shared<const IntegerProduct>(IntegerProduct{
      shape, is_convolution(node), builder.read(node.input(0)), ZeroPoint(builder, node, 0),
      PackedLevels(builder, node), SumEnding(builder, work.nodes)});

  const std::string name = shape.window ? "conv_i8" : "gemm_i8";
  std::vector<Candidate> candidates;
  const auto offer = [&](const IntegerTiling& tiling, DotProduct dot) {
    candidates.push_back({name + "_" + name_of(dot) + "_" + tiling.name(), DType::Int8,
                          [=] { return make_recipe(*product, tiling, dot); }});
  };
  DotProduct dot = builder.traits().dot_product;
  if (dot == DotProduct::Qualcomm && shape.depth > kSafeDepth) {
    dot = DotProduct::None;  // That instruction saturates, where the other forms wrap.
  }
  const std::vector<IntegerTiling> tilings = rank_integer_tilings(shape, builder.traits());
  for (const IntegerTiling& tiling : tilings) {
    offer(tiling, dot);
  }
  const size_t plainest = dot == DotProduct::None ? 0 : candidates.size();
  if (dot != DotProduct::None) {
    offer(tilings.front(), DotProduct::None);
  }
  builder.add_tuned(work.nodes, name + shape.describe(), std::move(candidates), plainest);
}

}  // namespace

extern const Family kIntegerProducts{supports_integer_products, lower_integer_products,
                                     SumEnding::extends, 0, true};

}  // namespace tenon::gpu
