// The right operand of a product, in the one layout that all its kernels read.
#pragma once

#include <cstdint>
#include <vector>

#include "builder.hpp"

namespace tenon::gpu {

/// Position i along an axis is at i / inner * outer_stride + i % inner * stride.
struct MatrixAxis {
  int64_t extent;
  int64_t stride;
  int64_t inner = 0;  ///< 0 for an axis with one stride.
  int64_t outer_stride = 0;

  int64_t offset(int64_t i) const {
    return inner == 0 ? i * stride : i / inner * outer_stride + i % inner * stride;
  }
};

/// Matrices of equal size that lie one after another in a value.
struct Matrices {
  sdk::Value value;
  int64_t count;
  MatrixAxis rows;
  MatrixAxis columns;

  /// Elements of one, with both extents rounded up to a multiple of 4.
  int64_t padded_size() const { return round_up(rows.extent, 4) * round_up(columns.extent, 4); }
};

/// The weights of a Conv or IntegerConv: for each group, a row for each tap and channel.
Matrices filters_of(const sdk::Node& node);

/// The second operand of a MatMul or IntegerMatMul.
Matrices right_operand_of(const sdk::Node& node);

struct Weights {
  Slot slot;         ///< Row-major float32 or float16, padded with zeros as for padded_size.
  bool is_narrowed;  ///< The node may compute and store its result in float16.
  std::vector<Dispatch> preparation;  ///< What fills the slot in each run, if anything must.
};

/// For the float weights of `node`.
Weights prepare_weights(Builder& builder, const sdk::Node& node, const Matrices& matrices);

/// Whether the result of `node`, with its bias if it has one, may be stored in float16.
bool result_fits_half(Builder& builder, const sdk::Node& node, const Weights& weights);

}  // namespace tenon::gpu
