#include "chain.hpp"

#include "function.hpp"

namespace tenon::cpu::vector {

Link make_link(const Kernels& kernels, Function function, float alpha, float beta) {
  return {kernels.elementwise(function), alpha, beta};
}

bool is_chainable(const sdk::Node& node) {
  return find_function(node) && node.input(0).dtype() == node.output().dtype();
}

Link make_link(const Kernels& kernels, const sdk::Node& node, size_t chained_input) {
  const FunctionCall call = find_function(node).value();
  Link link = make_link(kernels, call.function, call.alpha, call.beta);
  link.operand_first = chained_input == 1;
  return link;
}

void apply_chain(std::span<const Link> links, const Tile& tile) {
  if (tile.rows == 0 || tile.columns == 0) {
    return;
  }
  const Operand value{tile.data, tile.row_stride, 1};
  for (const Link& link : links) {
    Operand other = value;
    if (link.operand.data != nullptr) {
      other = link.operand;
      const size_t offset =
          tile.first_row * other.row_stride + tile.first_column * other.column_stride;
      other.data = static_cast<const std::byte*>(other.data) + offset * tile.element_size;
    }
    // Rows that follow each other in both operands are one long row, which has one remainder.
    const bool is_one_row =
        tile.row_stride == tile.columns && other.row_stride == tile.columns * other.column_stride;
    link.kernel({.a = link.operand_first ? other : value,
                 .b = link.operand_first ? value : other,
                 .y = tile.data,
                 .y_stride = tile.row_stride,
                 .rows = is_one_row ? 1 : tile.rows,
                 .columns = is_one_row ? tile.rows * tile.columns : tile.columns,
                 .alpha = link.alpha,
                 .beta = link.beta});
  }
}

}  // namespace tenon::cpu::vector
