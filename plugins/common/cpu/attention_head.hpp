// Attention for some of the queries of one head. It takes the keys a block at a time and corrects
// its sums whenever a block raises a query's greatest score, so its scratch has a fixed bound.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "panels.hpp"

namespace tenon::cpu {

/// Where the elements of a matrix are, counted from its first.
struct MatrixStrides {
  size_t row = 0;
  size_t column = 0;
};

/// What all the heads of a step have in common.
struct HeadShape {
  size_t queries;  ///< At least 1, like `keys` and `width`.
  size_t keys;
  size_t depth;  ///< Of a query and a key.
  size_t width;  ///< Of a value and a result.
  MatrixStrides query;
  MatrixStrides key;
  MatrixStrides value;
  MatrixStrides mask;  ///< Its column stride is 0 or 1.
  MatrixStrides keep;  ///< Likewise.
  MatrixStrides result;
  float scale;
  bool zero_nans;
};

/// The first elements of one head's matrices. An empty one may be null.
struct Head {
  const float* query;
  const float* key;
  const float* value;
  const float* mask;
  const uint8_t* keep;  ///< Null if every score is kept.
  float fill;
  float* result;
};

/// A query's result does not depend on which others are computed with it.
class HeadKernel {
 public:
  /// The most that one call takes. They are enough to repay the packing of the keys and values.
  static constexpr size_t kMostQueries = 512;

  HeadKernel(const Target& target, const HeadShape& shape);

  std::string name() const;

  /// Queries are best computed in multiples of this.
  size_t query_unit() const { return is_direct_ ? 1 : key_panels_.kernel->rows; }

  size_t scratch_floats() const { return scratch_.end; }
  void compute(const Head& head, Range queries, float* scratch) const;

 private:
  /// Offsets in floats.
  struct Scratch {
    size_t keys;  ///< One block, packed.
    size_t values;
    size_t queries;  ///< One strip.
    size_t scores;
    size_t factors;
    size_t sums;  ///< Of the weighted values, for every query.
    size_t peaks;
    size_t totals;
    size_t end;
  };

  struct Factor;

  Scratch lay_out() const;
  void multiply(const Factor& factor, GemmCall<float> call) const;
  void scale_rows(const float* sums, const float* factors, size_t rows, float* y,
                  size_t y_stride) const;
  void finish(float* sums, const float* totals, float* factors, size_t rows, float* result) const;

  HeadShape shape_;
  const Microkernels<float>* microkernels_;
  const vector::Kernels* vectors_;
  vector::ElementwiseKernel multiply_elements_;
  bool is_direct_;  ///< Whether keys and values are read where they are, and not packed.
  Panels<float> key_panels_;
  Panels<float> value_panels_;
  size_t block_keys_;  ///< The last block may have fewer.
  size_t strip_rows_;  ///< How many queries' scores exist at a time.
  size_t score_stride_;
  size_t sum_stride_;
  Scratch scratch_{};
};

}  // namespace tenon::cpu
