#include "broadcast.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "gather_runs.hpp"

namespace tenon::cpu::vector {
namespace {

/// Elements in a block. The running value and a few operands then share the first cache.
constexpr size_t kBlock = 2048;

/// Rows shorter than this waste most of a vector, and are joined up to kWidestNarrowRow.
constexpr size_t kShortestWideRow = 16;
constexpr size_t kWidestNarrowRow = 256;

/// An input of the output's size is read a block at a time, before that block is written. Of
/// those, the newest is the likeliest to have no later reader.
sdk::Slot write_in_place(sdk::StepBuilder& steps, std::span<const BroadcastLoop::Input> inputs,
                         const sdk::Value& output) {
  const sdk::Value* newest = nullptr;
  for (const auto& [value, needs_dense_rows] : inputs) {
    const bool fits =
        !value.is_constant() && value.count() == output.count() && value.bytes() == output.bytes();
    if (fits && (newest == nullptr || value.index() > newest->index())) {
      newest = &value;
    }
  }
  return newest != nullptr ? steps.write_over(output, *newest) : steps.write(output);
}

}  // namespace

BroadcastLoop::BroadcastLoop(sdk::StepBuilder& steps, const Kernels& kernels,
                             std::span<const Input> inputs, std::vector<Operation> operations,
                             const sdk::Value& output, double nanoseconds_per_element)
    : copy_(kernels.copy),
      operations_(std::move(operations)),
      sources_(inputs.size()),
      loops_(make_loops(inputs, output)),
      output_element_size_(size_of(output.dtype())) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    sources_[i].slot = steps.read(inputs[i].value);
    sources_[i].element_size = size_of(inputs[i].value.dtype());
  }
  plan_blocks(inputs);
  for (Source& source : sources_) {
    if (source.is_staged) {
      source.stage_offset = scratch_bytes_;
      const size_t bytes = block_rows_ * block_columns_ * source.element_size;
      scratch_bytes_ += divide_up(bytes, TENON_ALIGNMENT) * TENON_ALIGNMENT;
    }
  }
  output_ = write_in_place(steps, inputs, output);
  work_ = Work(steps.host(), count_positions(loops_),
               nanoseconds_per_element * static_cast<double>(output.count()));
  if (scratch_bytes_ != 0) {
    scratch_ = steps.scratch(scratch_bytes_ * work_.workers());
  }
}

std::vector<BroadcastLoop::Loop> BroadcastLoop::make_loops(std::span<const Input> inputs,
                                                           const sdk::Value& output) {
  std::vector<Loop> loops;
  loops.reserve(output.rank() + 2);
  const Strides output_strides = dense_strides(output.shape(), 1);
  for (size_t axis = 0; axis < output.rank(); ++axis) {
    loops.push_back({static_cast<size_t>(output.extent(axis))});
    loops.back().strides[kOutput] = output_strides[axis];
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Strides strides = broadcast_strides(inputs[i].value.shape(), 1);
    for (size_t axis = 0; axis < output.rank(); ++axis) {
      loops[axis].strides[i] = strides[axis];
    }
  }
  merge_axes(loops);
  if (loops.empty()) {
    loops.emplace_back().strides.fill(1);
  }
  return loops;
}

void BroadcastLoop::plan_blocks(std::span<const Input> inputs) {
  const Loop columns = take_last(loops_);
  columns_ = columns.extent;
  is_narrow_ = !loops_.empty() && columns_ < kShortestWideRow;
  std::vector<Loop> inner;
  if (is_narrow_) {
    inner.push_back(columns);
    while (loops_.size() > 1 && columns_ * loops_.back().extent <= kWidestNarrowRow) {
      columns_ *= loops_.back().extent;
      inner.insert(inner.begin(), take_last(loops_));
    }
  }
  const Loop rows = take_last(loops_);
  rows_ = rows.extent;
  block_columns_ = std::min(columns_, kBlock);
  block_rows_ = std::min(rows_, kBlock / block_columns_);
  loops_.push_back(in_blocks(rows, block_rows_));
  loops_.push_back(in_blocks(columns, block_columns_));

  for (size_t i = 0; i < inputs.size(); ++i) {
    Source& source = sources_[i];
    source.row_stride = static_cast<size_t>(rows.strides[i]);
    source.column_stride = static_cast<size_t>(columns.strides[i]);
    source.is_staged = inputs[i].needs_dense_rows && source.column_stride == 0;
    if (is_narrow_) {
      plan_narrow_source(i, inner, rows);
    }
  }
}

void BroadcastLoop::plan_narrow_source(size_t input, const std::vector<Loop>& inner,
                                       const Loop& rows) {
  bool is_dense = rows.strides[input] == rows.strides[kOutput];
  bool is_scalar = rows.strides[input] == 0;
  for (const Loop& loop : inner) {
    is_dense = is_dense && loop.strides[input] == loop.strides[kOutput];
    is_scalar = is_scalar && loop.strides[input] == 0;
  }
  Source& source = sources_[input];
  source.is_staged = source.is_staged || !(is_dense || is_scalar);
  if (source.is_staged) {
    source.column_offsets.resize(columns_);
    Odometer odometer(inner, 0);
    for (size_t& offset : source.column_offsets) {
      offset = static_cast<size_t>(odometer.offset(input)) * source.element_size;
      odometer.advance();
    }
  }
}

Operand BroadcastLoop::stage(const Source& source, const Staged& block, Staged& held,
                             std::byte* scratch) const {
  std::byte* staged = scratch + source.stage_offset;
  const bool has_one_row = source.row_stride == 0 && !is_narrow_;
  const size_t rows = has_one_row ? 1 : block.rows;
  if (held.origin != block.origin || held.rows < rows || held.columns != block.columns) {
    held = {block.origin, rows, block.columns};
    const auto size = static_cast<ptrdiff_t>(source.element_size);
    if (is_narrow_) {
      gather_runs(block.origin, rows, source.row_stride * source.element_size,
                  source.column_offsets, source.element_size, staged);
    } else {
      copy_({block.origin, staged, rows, block.columns, source.element_size,
             static_cast<ptrdiff_t>(source.row_stride) * size, 0,
             static_cast<ptrdiff_t>(block.columns) * size, size});
    }
  }
  return {staged, has_one_row ? 0 : block.columns, 1};
}

bool BroadcastLoop::run_blocks(const sdk::Frame& frame, size_t begin, size_t end,
                               uint32_t worker) const {
  alignas(TENON_ALIGNMENT) std::array<float, kBlock> running;
  std::array<Operand, kMaxInputs + 1> operands;
  std::array<Staged, kMaxInputs> held;
  std::byte* scratch = frame.data<std::byte>(scratch_) + worker * scratch_bytes_;
  bool is_valid = true;
  Odometer odometer(loops_, begin);
  for (size_t block = begin; block < end; ++block, odometer.advance()) {
    const size_t rows = std::min(block_rows_, rows_ - odometer.position_from_end(1) * block_rows_);
    const size_t columns =
        std::min(block_columns_, columns_ - odometer.position_from_end(0) * block_columns_);
    for (size_t i = 0; i < sources_.size(); ++i) {
      const Source& source = sources_[i];
      const std::byte* origin =
          frame.data<const std::byte>(source.slot) + odometer.offset(i) * source.element_size;
      operands[i] = source.is_staged ? stage(source, {origin, rows, columns}, held[i], scratch)
                                     : Operand{origin, source.row_stride, source.column_stride};
    }
    operands[kRunningValue] = {running.data(), columns, 1};
    void* y = frame.data<std::byte>(output_) + odometer.offset(kOutput) * output_element_size_;
    for (const Operation& operation : operations_) {
      const bool is_last = &operation == &operations_.back();
      is_valid &= operation.kernel({.a = operands[operation.sources[0]],
                                    .b = operands[operation.sources[1]],
                                    .c = operands[operation.sources[2]],
                                    .y = is_last ? y : running.data(),
                                    .y_stride = is_last ? columns_ : columns,
                                    .rows = is_narrow_ ? 1 : rows,
                                    .columns = is_narrow_ ? rows * columns : columns,
                                    .alpha = operation.alpha,
                                    .beta = operation.beta,
                                    .parameters = operation.parameters.get()});
    }
  }
  return is_valid;
}

bool BroadcastLoop::run(const sdk::Frame& frame) const {
  std::atomic<bool> is_valid = true;
  work_.run(frame.host(), [&](size_t begin, size_t end, uint32_t worker) {
    if (!run_blocks(frame, begin, end, worker)) {
      is_valid.store(false, std::memory_order_relaxed);
    }
  });
  return is_valid.load(std::memory_order_relaxed);
}

}  // namespace tenon::cpu::vector
