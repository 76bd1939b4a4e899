// Matrix products: cut into blocks that fit the caches, shared among threads, and run through the
// GEMM microkernel. MatMul, Conv and the recurrent layers differ in where a block's operands are.
#pragma once

#include <cstddef>

#include "epilogue.hpp"
#include "panels.hpp"

namespace tenon::cpu {

/// One task's part of the result, and one range of the depth that is summed over.
struct Block {
  size_t batch;
  Range rows;
  Range columns;
  Range depth;
};

/// A block's operands.
struct Operands {
  const float* a;  ///< The block's first row and first step of depth.
  size_t a_stride;
  const float* b;  ///< All of the packed matrix.
  Panels panels;
  size_t b_depth;  ///< Where the block is in `b`.
  size_t b_column;
  size_t first_row;  ///< Where the batch's result begins in the output.
  size_t first_column;
};

struct ProductShape {
  size_t batches;
  size_t rows;
  Panels panels;
  bool copies_a = false;  ///< Whether each block of A is first copied into scratch.
  bool copies_b = false;  ///< Whether each block of B is first packed into scratch.
};

class Product {
 public:
  Product() = default;
  Product(sdk::StepBuilder& steps, const Target& target, const ProductShape& shape);

  /// `operands(block, a_scratch, b_scratch)` returns the Operands of a block. The scratch has room
  /// for the block's rows at copy_stride(), and for its panels.
  template <typename Fetch>
  void run(const sdk::Frame& frame, const Output& output, const Fetch& operands) const {
    tasks_.run(frame, [&](size_t task, float* scratch) {
      Block block = block_of(task);
      for (size_t part = 0; part < depth_.parts(); ++part) {
        block.depth = depth_[part];
        multiply(block, operands(block, scratch, scratch + a_scratch_floats_), output);
      }
    });
  }

  /// For one batch whose operands are both ready to use.
  void run(const sdk::Frame& frame, const Output& output, const float* a, const float* b) const;

  size_t copy_stride() const { return copy_stride_; }
  const Panels& panels() const { return panels_; }

 private:
  void share_out(const ProductShape& shape, size_t threads);
  Block block_of(size_t task) const;
  void multiply(const Block& block, const Operands& operands, const Output& output) const;
  void multiply_rows(const Block& block, const Operands& operands, const Output& output,
                     Range rows) const;

  Panels panels_;
  Split rows_;
  Split columns_;
  Split depth_;
  bool shares_columns_ = false;  ///< Whether neighbouring tasks have the same columns, or rows.
  size_t strip_rows_ = 0;        ///< How many rows meet all of a block's panels at a time.
  size_t link_floats_ = 0;       ///< How many results the epilogue's links get at a time.
  size_t copy_stride_ = 0;
  size_t a_scratch_floats_ = 0;
  Tasks tasks_;
};

}  // namespace tenon::cpu
