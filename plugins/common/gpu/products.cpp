// MatMul, Conv and ConvTranspose on floats.
#include <utility>

#include "family.hpp"
#include "product.hpp"

namespace tenon::gpu {
namespace {

/// ConvTranspose multiplies each input pixel by the weights of every tap, and then gathers for each
/// output pixel the products that land on it. No zero is multiplied.
Matrices spreading_filters_of(const sdk::Node& node) {
  const sdk::Value weights = node.input(1);
  const int64_t groups = node.integer("groups");
  const int64_t outputs = weights.extent(1);
  const int64_t taps = sdk::product(weights.shape().subspan(2));
  return {weights,
          groups,
          {weights.extent(0) / groups, outputs * taps},
          {taps * outputs, taps, outputs, 1}};
}

Matrices matrices_of(const sdk::Node& node) {
  return node.op() == Op::MatMul ? right_operand_of(node)
         : node.op() == Op::Conv ? filters_of(node)
                                 : spreading_filters_of(node);
}

int64_t input_pixels(const sdk::Node& node) {
  return sdk::product(node.input(0).shape().first(node.input(0).rank() - 1));
}

std::optional<sdk::Answer> supports_products(const sdk::Node& node, const Traits& traits) {
  const Op op = node.op();
  if (op != Op::MatMul && op != Op::Conv && op != Op::ConvTranspose) {
    return std::nullopt;
  }
  if (!is_float(node.output().dtype())) {
    return sdk::decline("products of plain integers are not implemented");
  }
  if (op == Op::MatMul && !ProductShape::of_mat_mul(node)) {
    return sdk::decline("the operands broadcast over more than four separate axes");
  }
  const Matrices matrices = matrices_of(node);
  const double widest = std::max(
      static_cast<double>(matrices.padded_size()),
      op == Op::ConvTranspose ? static_cast<double>(input_pixels(node)) * matrices.columns.extent
                              : 0);
  if (widest * matrices.count * sizeof(float) > std::min<double>(traits.max_buffer_bytes, 0x1p31)) {
    return sdk::decline("its padded weights or partial results exceed the device's largest buffer");
  }
  return op == Op::MatMul ? sdk::accept() : Window::check(node);
}

void lower_conv_transpose(Builder& builder, const Work& work, Product product) {
  const sdk::Node& node = work.head();
  const Window window(node);
  const Matrices matrices = matrices_of(node);
  product.name = "conv_transpose";
  product.shape = ProductShape::of_groups(input_pixels(node), window.groups, matrices.rows.extent,
                                          matrices.columns.extent);
  const Slot spread = builder.scratch(DType::Float32, product.shape.results());
  const int64_t outputs = node.input(1).extent(1);
  const int64_t items = node.output().count() / outputs * divide_up(outputs, 4);
  Dispatch gather = Dispatch::per_item({"gather_taps", "gather_taps"}, items);
  gather.read(spread).read(std::exchange(product.bias, {}));
  window.pass(gather.integer(items).integer(window.groups).integer(outputs));
  std::exchange(product.epilogue, Epilogue(spread)).pass(gather);
  if (spread.count == 0) {
    builder.add(work.nodes, "conv_transpose_of_nothing", DType::Float32, {gather});
    return;
  }
  product.ending = {gather};
  add_product(builder, work.nodes, std::move(product));
}

void lower_products(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  Weights weights = prepare_weights(builder, node, matrices_of(node));
  const bool fits_half = result_fits_half(builder, node, weights);
  Product product{"gemm",
                  {},
                  builder.read(node.input(0)),
                  std::move(weights),
                  builder.read_optional(node, 2),
                  Epilogue::after_head(builder, work.nodes, fits_half)};
  if (node.op() == Op::ConvTranspose) {
    lower_conv_transpose(builder, work, std::move(product));
    return;
  }
  product.shape =
      node.op() == Op::Conv ? ProductShape::of_conv(node) : *ProductShape::of_mat_mul(node);
  if (product.shape.window) {
    product.name = "conv";
  }
  add_product(builder, work.nodes, std::move(product));
}

}  // namespace

extern const Family kProducts{supports_products, lower_products, Epilogue::extends};

}  // namespace tenon::gpu
