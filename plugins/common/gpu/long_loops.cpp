#include "long_loops.hpp"

#include <algorithm>

namespace tenon::gpu {

bool may_loop_too_long(const sdk::Node& node) {
  // A term may take several iterations, since inner loops count too.
  constexpr int64_t kMostInOrder = 8192;
  constexpr int64_t kMostInProduct = 40000;
  constexpr int64_t kMostInTeam = int64_t{1} << 19;
  if (!node.has_input(0)) {
    return false;
  }
  const sdk::Value x = node.input(0);
  const int64_t results = std::max<int64_t>(node.output().count(), 1);
  using enum Op;
  switch (node.op()) {
    case MatMul:
    case IntegerMatMul:
      return x.extent(x.rank() - (node.op() == MatMul && node.flag("transpose_a") ? 2 : 1)) >
             kMostInProduct;
    case Conv:
    case IntegerConv:
    case ConvTranspose:
      return sdk::product(node.input(1).shape().subspan(1)) > kMostInProduct ||
             sdk::product(node.input(1).shape().subspan(2)) > kMostInOrder ||
             node.input(1).extent(0) > kMostInProduct;
    case MaxPool:
    case AveragePool:
      return sdk::product(node.integers("kernel")) > kMostInOrder;
    case ScatterElements:
      return node.text("reduction") != "none" &&
             node.input(2).extent(node.integer("axis")) > kMostInOrder;
    case ScatterND:
      return node.text("reduction") != "none" &&
             sdk::product(node.input(1).shape().first(node.input(1).rank() - 1)) > kMostInOrder;
    case Attention:
      return sdk::product(node.input(1).shape().last(2)) > kMostInTeam / 4;
    case Softmax:
    case LogSoftmax:
    case LayerNorm:
    case RmsNorm:
    case Cumulate:
      return x.rank() != 0 && std::ranges::max(x.shape()) > kMostInTeam;
    default:
      return x.count() / results > kMostInTeam * 8 && node.op() != Slice && node.op() != Gather;
  }
}

}  // namespace tenon::gpu
