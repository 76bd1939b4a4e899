// The work in a node, and from that a cost to answer with.
#pragma once

#include <algorithm>

#include <tenon/sdk/graph.hpp>

namespace tenon::sdk {

/// Two for each multiply-add of a convolution, product, attention or recurrent node; otherwise 0.
inline double count_flops(const Node& node) {
  const auto count = [](const Value& value) { return static_cast<double>(value.count()); };
  const auto from_end = [](const Value& value, size_t place) {
    return static_cast<double>(value.extent(value.rank() - place));
  };
  const auto per_filter = [&] {
    return count(node.input(1)) / std::max(1.0, static_cast<double>(node.input(1).extent(0)));
  };
  switch (node.op()) {
    case Op::Conv:
    case Op::IntegerConv:
      return 2 * count(node.output()) * per_filter();
    case Op::ConvTranspose:
      return 2 * count(node.input(0)) * per_filter();
    case Op::MatMul:
    case Op::IntegerMatMul:
      return 2 * count(node.output()) * from_end(node.input(0), node.flag("transpose_a") ? 2 : 1);
    case Op::Attention: {
      const double columns = from_end(node.output(), 1);
      const double rows = count(node.output()) / std::max(columns, 1.0);
      return 2 * rows * from_end(node.input(1), 2) * (from_end(node.input(1), 1) + columns);
    }
    case Op::Rnn:
    case Op::Gru:
    case Op::Lstm: {
      const auto rows = static_cast<double>(node.input(0).extent(0) * node.input(0).extent(1));
      return 2 * rows * (count(node.input(1)) + count(node.input(2)));
    }
    default:
      return 0;
  }
}

/// What the node reads and writes if it is not fused.
inline double count_bytes(const Node& node) {
  switch (node.op()) {
    case Op::Reshape:
      return 0;
    case Op::Gather:
    case Op::GatherElements:
    case Op::GatherND:
    case Op::Slice:
      return 2 * static_cast<double>(node.output().bytes());
    default:
      double bytes = 0;
      node.for_each_value([&](const Value& value) { bytes += static_cast<double>(value.bytes()); });
      return bytes;
  }
}

/// What a device sustains in real models. Within a factor of four is good enough, since the host
/// measures whatever may be the fastest.
struct Speed {
  double gflops;
  double gigabytes_per_second;
  double launch_us = 0.1;

  float cost_us(const Node& node) const {
    const double ns =
        std::max(count_flops(node) / gflops, count_bytes(node) / gigabytes_per_second);
    return static_cast<float>(launch_us + ns / 1000);
  }
};

}  // namespace tenon::sdk
