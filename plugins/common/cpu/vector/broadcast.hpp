// Runs a sequence of elementwise kernels over broadcast tensors, a cache-sized block at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <tenon/sdk/step_builder.hpp>

#include "axes.hpp"
#include "chain.hpp"

namespace tenon::cpu::vector {

class BroadcastLoop {
 public:
  static constexpr size_t kMaxInputs = 3 + kMaxChainLength;
  /// In place of an input's number: the result of the operation before, float32 or narrower.
  static constexpr uint8_t kRunningValue = kMaxInputs;

  struct Input {
    sdk::Value value;
    bool needs_dense_rows;  ///< Its kernel takes no column stride of 0.
  };

  struct Operation {
    ElementwiseKernel kernel;
    float alpha = 0;
    float beta = 0;
    std::array<uint8_t, 3> sources{};
    std::shared_ptr<const void> parameters;
  };

  /// Names the inputs, the output and any scratch to `steps`.
  BroadcastLoop(sdk::StepBuilder& steps, const Kernels& kernels, std::span<const Input> inputs,
                std::vector<Operation> operations, const sdk::Value& output,
                double nanoseconds_per_element);

  /// False if a kernel found an invalid operand.
  bool run(const sdk::Frame& frame) const;

 private:
  static constexpr size_t kOutput = kMaxInputs;  ///< Its place among an axis's strides.
  using Loop = Axis<kMaxInputs + 1>;

  /// How a block of an input reaches its kernel.
  struct Source {
    sdk::Slot slot;
    size_t element_size = 0;
    size_t row_stride = 0;
    size_t column_stride = 0;
    bool is_staged = false;  ///< It is first written out densely, at `stage_offset` in scratch.
    size_t stage_offset = 0;
    std::vector<size_t> column_offsets;  ///< In bytes, for staging narrow rows.
  };

  /// What a stage holds, so that an operand that repeats from block to block is written once.
  struct Staged {
    const std::byte* origin = nullptr;
    size_t rows = 0;
    size_t columns = 0;
  };

  static std::vector<Loop> make_loops(std::span<const Input> inputs, const sdk::Value& output);
  void plan_blocks(std::span<const Input> inputs);
  void plan_narrow_source(size_t input, const std::vector<Loop>& inner, const Loop& rows);
  Operand stage(const Source& source, const Staged& block, Staged& held, std::byte* scratch) const;
  bool run_blocks(const sdk::Frame& frame, size_t begin, size_t end, uint32_t worker) const;

  CopyKernel copy_;
  std::vector<Operation> operations_;
  std::vector<Source> sources_;
  std::vector<Loop> loops_;  ///< The last two step through blocks of rows and of columns.
  size_t rows_ = 1;
  size_t columns_ = 1;
  size_t block_rows_ = 1;
  size_t block_columns_ = 1;
  /// Rows are too short for vectors, so kernels get each block as one row.
  bool is_narrow_ = false;
  size_t output_element_size_;
  size_t scratch_bytes_ = 0;  ///< For each worker.
  sdk::Slot output_;
  sdk::Slot scratch_;
  Work work_;
};

}  // namespace tenon::cpu::vector
