// Float elementwise operations applied in place to a tile that is still in the cache: the
// epilogues of MatMul and Conv, and the gates of recurrent layers.
#pragma once

#include <cstddef>
#include <span>

#include <tenon/sdk/graph.hpp>

#include "kernels.hpp"

namespace tenon::cpu::vector {

inline constexpr size_t kMaxChainLength = 8;

/// One operation on the running value.
struct Link {
  ElementwiseKernel kernel = nullptr;
  float alpha = 0;
  float beta = 0;
  /// The other operand of a function that takes two, from row 0 and column 0 of the whole matrix.
  /// Without data, such a function takes the running value twice.
  Operand operand{};
  bool operand_first = false;  ///< f(operand, value) rather than f(value, operand).
};

/// Part of a matrix. `data` points at the element in `first_row` and `first_column`.
struct Tile {
  void* data;
  size_t rows;
  size_t columns;
  size_t row_stride;
  size_t first_row = 0;
  size_t first_column = 0;
  size_t element_size = sizeof(float);  ///< Also of the links' operands.
};

/// A link without its operand. `function` must take and give float32.
Link make_link(const Kernels& kernels, Function function, float alpha = 0, float beta = 0);

/// Whether the node is elementwise, with one or two inputs, and of one float type throughout.
bool is_chainable(const sdk::Node& node);

/// The link for a chainable node whose input `chained_input` is the running value. If the node has
/// another input, the caller sets `operand`.
Link make_link(const Kernels& kernels, const sdk::Node& node, size_t chained_input);

/// Makes one pass over the tile for each link, so the tile should fit the first or second cache.
/// A pass costs some 5 ns and a little for each row, so wide tiles are best.
void apply_chain(std::span<const Link> links, const Tile& tile);

}  // namespace tenon::cpu::vector
