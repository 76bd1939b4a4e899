#include <array>

#include "patterns.hpp"
#include "proposal.hpp"

namespace tenon::conform {
namespace {

constexpr DType kFloat = DType::Float32;

/// A square convolution, channels first as models have it.
struct Layer {
  int64_t outputs;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t groups = 1;
  int64_t pad = kernel / 2;
  int64_t dilation = 1;
};

ValueId draw_image(Draft& draft, int64_t channels, int64_t most_side) {
  Random& random = draft.random();
  const Shape shape{random.pick({1, 1, 1, 2}), channels, random.between(1, most_side),
                    random.between(1, most_side)};
  return draft.input(kFloat, shape, {}, random.chance(0.7) ? Extents{3, 2} : Extents{0, 2});
}

ValueId add_conv(Draft& draft, ValueId x, const Layer& layer) {
  const int64_t inputs = draft.shape(x)[1].constant() / layer.groups;
  const ValueId weights =
      draft.operand(kFloat, {layer.outputs, inputs, layer.kernel, layer.kernel},
                    Domain::weights(inputs * layer.kernel * layer.kernel), 0.95);
  const ValueId bias = draft.random().chance(0.7) ? draft.operand(kFloat, {layer.outputs}, {}, 0.95)
                                                  : core::kNoValue;
  return draft.add(
      Op::Conv, {x, weights, bias},
      {attribute::integers("strides", Dims(2, layer.stride)),
       attribute::integers("dilations", Dims(2, layer.dilation)),
       attribute::integers("pads", Dims(4, layer.pad)), attribute::integer("groups", layer.groups),
       attribute::flag("channels_last", false)});
}

ValueId add_transpose(Draft& draft, ValueId x, Dims permutation) {
  return draft.add(Op::Transpose, {x},
                   {attribute::integers("permutation", std::move(permutation))});
}

ValueId add_reshape(Draft& draft, ValueId x, Shape shape) {
  return draft.add(Op::Reshape, {x}, {attribute::integers("shape", std::move(shape))});
}

ValueId add_mat_mul(Draft& draft, ValueId a, ValueId b, bool transpose_b = false) {
  return draft.add(
      Op::MatMul, {a, b},
      {attribute::flag("transpose_a", false), attribute::flag("transpose_b", transpose_b)});
}

ValueId add_linear(Draft& draft, ValueId x, int64_t outputs) {
  const Shape shape = draft.shape(x);
  const int64_t inputs = shape.back().constant();
  const bool is_transposed = draft.random().chance(0.5);
  Shape weights(shape.size() - 2, 1);
  weights.insert(weights.end(),
                 {is_transposed ? outputs : inputs, is_transposed ? inputs : outputs});
  return add_mat_mul(draft, x, draft.operand(kFloat, weights, Domain::weights(inputs), 0.9),
                     is_transposed);
}

void any_conv(Draft& draft) {
  const Op op = draft.random().chance(0.75) ? Op::Conv : Op::ConvTranspose;
  const ValueId y = add_node(draft, op, {.dtype = kFloat});
  const bool channels_last = draft.builder().graph().nodes.back().flag("channels_last");
  add_chain(draft, y, channels_last ? draft.shape(y).size() - 1 : 1, 5);
}

void any_mat_mul(Draft& draft) {
  ValueId y = add_node(draft, Op::MatMul, {.dtype = kFloat});
  if (draft.random().chance(0.2)) {
    y = add_node(draft, Op::Reshape, {y});
  }
  add_chain(draft, y, draft.shape(y).size() - 1, 5);
}

void pointwise_conv(Draft& draft) {
  Random& random = draft.random();
  const ValueId x = draw_image(draft, draw_extent(random, 600), 14);
  add_chain(draft, add_conv(draft, x, {draw_extent(random, 260), 1, random.pick({1, 1, 2})}), 1, 3);
}

void conv_3x3(Draft& draft) {
  Random& random = draft.random();
  const auto draw_channels = [&] {
    return random.chance(0.5) ? 16 * random.between(1, 6) : random.between(8, 80);
  };
  const ValueId x = draw_image(draft, draw_channels(), 30);
  const Layer layer{draw_channels(), 3, random.pick({1, 1, 1, 2}), 1, random.pick({1, 1, 1, 0, 2})};
  add_chain(draft, add_conv(draft, x, layer), 1, 3);
}

void stem_conv(Draft& draft) {
  Random& random = draft.random();
  const ValueId x = draw_image(draft, random.pick({1, 3, 3, 4}), 50);
  const Layer layer{draw_extent(random, 70), random.pick({3, 4, 5, 7}), random.pick({1, 2, 2, 4})};
  const ValueId y = add_chain(draft, add_conv(draft, x, layer), 1, 2);
  if (random.chance(0.5)) {
    add_node(draft, Op::MaxPool, {y, {}, {attribute::flag("channels_last", false)}});
  }
}

void depthwise_conv(Draft& draft) {
  Random& random = draft.random();
  const int64_t channels = draw_extent(random, 150);
  Layer layer{channels, random.pick({3, 3, 3, 5, 7}), random.pick({1, 1, 2}), channels};
  layer.dilation = random.pick({1, 1, 1, 2});
  layer.pad *= random.chance(0.8) ? layer.dilation : 0;
  add_chain(draft, add_conv(draft, draw_image(draft, channels, 24), layer), 1, 3);
}

/// Expansion, a grouped convolution, perhaps squeeze and excitation, and projection onto the input.
void residual_block(Draft& draft) {
  Random& random = draft.random();
  const int64_t channels = draw_extent(random, 33);
  const int64_t inner = 4 * draw_extent(random, 17);
  ValueId x = draw_image(draft, channels, 16);
  x = random.chance(0.5) ? draft.add(Op::Relu, {x}) : x;
  ValueId y = add_chain(draft, add_conv(draft, x, {inner}), 1, 2);
  y = add_conv(draft, y, {inner, 3, 1, random.pick<int64_t>({1, 4, inner, inner})});
  y = add_chain(draft, y, 1, 2);
  if (random.chance(0.3)) {
    const ValueId means = draft.add(Op::ReduceMean, {y}, {attribute::integers("axes", {2, 3})});
    y = draft.add(Op::Mul, {y, draft.add(Op::Sigmoid, {add_conv(draft, means, {inner})})});
  }
  y = perhaps_exposed(draft, add_conv(draft, y, {channels, random.pick({1, 1, 3})}));
  const ValueId shortcut = random.chance(0.7) ? x : add_conv(draft, x, {channels});
  add_chain(draft, draft.add(Op::Add, {y, shortcut}), 1, 2);
}

/// BatchNorm as importers write it, on either side of a convolution.
void scale_and_shift(Draft& draft) {
  Random& random = draft.random();
  const auto normalize = [&](ValueId x) {
    const Shape per_channel{1, draft.shape(x)[1], 1, 1};
    for (const Op op : {Op::Sub, Op::Div, Op::Mul, Op::Add}) {
      if (random.chance(0.7)) {
        const ValueId factor = draft.operand(kFloat, per_channel, {Domain::Kind::NonZero}, 0.95);
        x = draft.add(op, {perhaps_exposed(draft, x), factor});
      }
    }
    return x;
  };
  ValueId x = draw_image(draft, draw_extent(random, 20), 9);
  x = random.chance(0.3) ? normalize(x) : x;
  const Op op = random.chance(0.7) ? Op::Conv : Op::ConvTranspose;
  add_chain(draft,
            normalize(add_node(draft, op, {x, {}, {attribute::flag("channels_last", false)}})), 1,
            1);
}

void pad_before_window(Draft& draft) {
  Random& random = draft.random();
  const ValueId x = draw_image(draft, draw_extent(random, 20), 12);
  Dims pads(8, 0);
  for (const size_t side : {2, 3, 6, 7}) {
    pads[side] = random.between(0, 2);
  }
  pads[random.pick({0, 1, 5})] = random.chance(0.1) ? 1 : 0;
  const ValueId fill =
      random.chance(0.5) ? core::kNoValue : draft.scalar(random.pick({0, 0, 1}), kFloat, 0);
  const char* mode = random.chance(0.85) ? "constant" : "edge";
  const ValueId padded = draft.add(
      Op::Pad, {x, fill}, {attribute::integers("pads", pads), attribute::text("mode", mode)});
  const Op op = random.pick({Op::Conv, Op::Conv, Op::Conv, Op::MaxPool, Op::AveragePool});
  add_node(draft, op,
           {perhaps_exposed(draft, padded), {}, {attribute::flag("channels_last", false)}});
}

/// What a change of layout has to see through, between two convolutions.
void between_convs(Draft& draft) {
  Random& random = draft.random();
  const ValueId x = draw_image(draft, draw_extent(random, 9), 10);
  ValueId y = add_conv(draft, x, {draw_extent(random, 20), random.pick({1, 3})});
  for (int64_t left = random.between(1, 3); left > 0; --left) {
    const Op op = random.pick({Op::Concat, Op::Slice, Op::Pad, Op::Resize, Op::MaxPool,
                               Op::AveragePool, Op::ReduceMean, Op::ReduceMax, Op::Softmax,
                               Op::LayerNorm, Op::Transpose, Op::Add, Op::Mul, Op::PRelu,
                               Op::Reshape, Op::Gather, Op::Expand, Op::Cumulate});
    y = add_node(draft, op, {perhaps_exposed(draft, y)});
  }
  if (draft.shape(y).size() == 4) {
    add_conv(draft, y, {draw_extent(random, 20), random.pick({1, 3})});
  }
}

void linear_layers(Draft& draft) {
  Random& random = draft.random();
  const int64_t width = draw_extent(random, random.chance(0.2) ? 1100 : 130);
  const Shape shape{random.between(1, 2), draw_extent(random, 50), width};
  const ValueId x = draft.input(kFloat, shape, {}, {1, 0});
  ValueId y = add_chain(draft, add_linear(draft, x, draw_extent(random, 200)), 2, 3);
  y = draft.add(Op::Add, {add_chain(draft, add_linear(draft, y, width), 2, 1), x});
  if (random.chance(0.5)) {
    add_node(draft, Op::LayerNorm, {perhaps_exposed(draft, y)});
  }
}

/// Transposes that a MatMul can take in, and products that differ in nothing, or in one thing.
void transposed_products(Draft& draft) {
  Random& random = draft.random();
  const int64_t side = draw_extent(random, 20);
  const Shape shape{side, side, side};
  const ValueId a = draft.input(kFloat, shape);
  const ValueId b = draft.operand(kFloat, shape, Domain::weights(side), 0.5);
  const auto perhaps_transposed = [&](ValueId x) {
    const Dims permutation =
        random.chance(0.7) ? Dims{0, 2, 1} : core::to_shape(random.permutation(3));
    return random.chance(0.3) ? x : perhaps_exposed(draft, add_transpose(draft, x, permutation));
  };
  for (int product = 0; product < 2; ++product) {
    const ValueId left = perhaps_transposed(a);
    const ValueId right = perhaps_transposed(b);
    add_chain(draft, add_mat_mul(draft, left, right, random.chance(0.3)), 2, 2);
  }
}

void attention(Draft& draft) {
  Random& random = draft.random();
  const int64_t heads = random.between(1, 4);
  const int64_t depth = draw_extent(random, 33);
  const Shape wanted{random.between(1, 2), draw_extent(random, 40), heads * depth};
  const ValueId x = draft.input(kFloat, wanted, {}, {1, 0});
  const Shape shape = draft.shape(x);
  const auto split_heads = [&](Dims permutation) {
    const ValueId projected = add_chain(draft, add_linear(draft, x, heads * depth), 2, 1);
    const ValueId split = add_reshape(draft, projected, {shape[0], shape[1], heads, depth});
    return perhaps_exposed(draft, add_transpose(draft, split, std::move(permutation)));
  };
  const ValueId queries = split_heads({0, 2, 1, 3});
  const bool flags_keys = random.chance(0.3);
  const ValueId keys = split_heads(flags_keys ? Dims{0, 2, 1, 3} : Dims{0, 2, 3, 1});
  const ValueId values = split_heads({0, 2, 1, 3});
  ValueId scores = add_mat_mul(draft, queries, keys, flags_keys);
  scores = draft.add(random.pick({Op::Mul, Op::Div}), {scores, draft.scalar(0.75, kFloat, 4)});
  if (random.chance(0.6)) {
    const Shape mask{shape[0], 1, random.chance(0.5) ? shape[1] : 1, shape[1]};
    scores = draft.add(Op::Add, {scores, draft.input(kFloat, mask, Domain::range(-9, 0))});
  }
  scores =
      draft.add(Op::Softmax, {perhaps_exposed(draft, scores)}, {attribute::integer("axis", 3)});
  const ValueId mixed = add_mat_mul(draft, perhaps_exposed(draft, scores), values);
  add_reshape(draft, add_transpose(draft, mixed, {0, 2, 1, 3}), shape);
}

constexpr auto kLayerPatterns = std::to_array<Pattern>({
    {"any_conv", any_conv},
    {"any_mat_mul", any_mat_mul},
    {"pointwise_conv", pointwise_conv},
    {"conv_3x3", conv_3x3},
    {"stem_conv", stem_conv},
    {"depthwise_conv", depthwise_conv},
    {"residual_block", residual_block},
    {"scale_and_shift", scale_and_shift},
    {"pad_before_window", pad_before_window},
    {"between_convs", between_convs},
    {"linear_layers", linear_layers},
    {"transposed_products", transposed_products},
    {"attention", attention},
});

}  // namespace

std::span<const Pattern> layer_patterns() {
  return kLayerPatterns;
}

}  // namespace tenon::conform
