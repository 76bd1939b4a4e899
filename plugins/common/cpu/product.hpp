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
template <typename T>
struct Operands {
  const T* a;  ///< The block's first row and first step of depth.
  size_t a_stride;
  const T* b;  ///< All of the packed matrix.
  Panels<T> panels;
  size_t b_depth;  ///< Where the block is in `b`.
  size_t b_column;
  size_t first_row;  ///< Where the batch's result begins in the output.
  size_t first_column;
};

template <typename T>
struct ProductShape {
  size_t batches;
  size_t rows;
  Panels<T> panels;
  bool copies_a = false;  ///< Whether each block of A is first copied into scratch.
  bool copies_b = false;  ///< Whether each block of B is first packed into scratch.
};

template <typename T>
class Product {
 public:
  Product() = default;
  Product(const Target& target, const ProductShape<T>& shape);

  Tasks make_tasks(sdk::StepBuilder& steps) const {
    return {steps, batches_ * rows_.parts() * columns_.parts(), threads_,
            floats_for<T>(scratch_size())};
  }
  Block block_of(size_t task) const;

  /// Computes the rows and columns of `block`, over the whole depth. For each part of that,
  /// `fetch(block, a_scratch, b_scratch)` returns the Operands. The scratch has room for the
  /// block's rows at copy_stride(), and for its panels.
  template <typename Fetch>
  void compute(Block block, T* scratch, const Output<T>& output, const Fetch& fetch) const {
    for (size_t part = 0; part < depth_.parts(); ++part) {
      block.depth = depth_[part];
      multiply(block, fetch(block, scratch, scratch + a_scratch_size_), output);
    }
  }

  /// The most rows that a block may have.
  size_t block_rows() const { return rows_.largest(); }
  size_t scratch_size() const { return a_scratch_size_ + b_scratch_size_; }
  size_t copy_stride() const { return copy_stride_; }
  const Panels<T>& panels() const { return panels_; }

 private:
  void fit_caches(const Target& target, const ProductShape<T>& shape);
  void share_out(const ProductShape<T>& shape);
  void leave_tasks_to_steal(const ProductShape<T>& shape);
  void multiply(const Block& block, const Operands<T>& operands, const Output<T>& output) const;
  void multiply_rows(const Block& block, const Operands<T>& operands, const Output<T>& output,
                     Range rows) const;

  Panels<T> panels_;
  size_t batches_ = 0;
  size_t threads_ = 1;
  Split rows_;
  Split columns_;
  Split depth_;
  bool shares_columns_ = false;  ///< Whether neighbouring tasks have the same columns, or rows.
  size_t strip_rows_ = 0;        ///< How many rows meet all of a block's panels at a time.
  size_t link_size_ = 0;         ///< How many results the epilogue's links get at a time.
  size_t copy_stride_ = 0;
  size_t a_scratch_size_ = 0;
  size_t b_scratch_size_ = 0;
};

}  // namespace tenon::cpu
