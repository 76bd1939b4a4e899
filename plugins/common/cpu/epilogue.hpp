// The elementwise nodes that follow a MatMul or a convolution in its step. The result is seen as a
// matrix whose columns are its last axis. A bias, a residual and a clamp, in that order, are
// applied in registers; the rest to each tile while it is still in the cache.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include <tenon/sdk/step_builder.hpp>

#include "target.hpp"
#include "tasks.hpp"
#include "vector/chain.hpp"

namespace tenon::cpu {

/// Which of an operand's matrices goes with which of the result's, where a matrix is the last two
/// axes: for matrix m it is m / repeat % count.
struct OperandMatrices {
  size_t repeat = 1;
  size_t count = 1;
  size_t size = 0;  ///< Of one of them, in elements.
};

/// Where a step's results go during one run, and what happens to them on the way.
template <typename T>
class Output {
 public:
  T* data = nullptr;
  size_t stride = 0;
  size_t first_row = 0;  ///< The one at `data`.
  Finish<T> finish;      ///< For row 0 and column 0.
  std::array<vector::Link, vector::kMaxChainLength> links{};
  size_t link_count = 0;
  /// 0 if each link's strides hold for all the rows. Otherwise they hold within a matrix of this
  /// many, as for an attention mask that the heads share.
  size_t matrix_rows = 0;
  std::array<OperandMatrices, vector::kMaxChainLength> matrices{};

  T* at(size_t row, size_t column) const { return data + (row - first_row) * stride + column; }

  Finish<T> finish_at(size_t row, size_t column) const {
    Finish<T> result = finish;
    if (result.bias != nullptr) {
      result.bias += column;
    }
    if (result.addend != nullptr) {
      result.addend += row * stride + column;
    }
    return result;
  }

  /// Does the rest to elements that a microkernel has finished.
  void apply_links(Range rows, Range columns) const;
};

/// Whether an epilogue can take `next` after `chain`, which begins with its head.
bool extends_epilogue(std::span<const sdk::Node> chain, const sdk::Node& next);

/// Where a step's result goes.
enum class Placement : uint8_t {
  /// The result may take the residual's bytes, so the step must read each element of the one
  /// before it writes that of the other.
  InPlace,
  Apart,     ///< The result has bytes of its own.
  Inner,     ///< The result stays in scratch, at which the step points Output::data.
  BiasOnly,  ///< As Apart, and Output::finish has only a bias.
};

template <typename T>
class Epilogue {
 public:
  /// Names the step's result and the epilogue's operands. `chain` is a head, whose third input is a
  /// bias if it has one, and nodes that extends_epilogue took.
  Epilogue(sdk::StepBuilder& steps, const Target& target, std::span<const sdk::Node> chain,
           Placement placement = Placement::InPlace);

  Output<T> bind(const sdk::Frame& frame) const;

 private:
  size_t take_register_nodes(sdk::StepBuilder& steps, std::span<const sdk::Node> chain,
                             Placement placement);

  Output<T> unbound_;
  sdk::Slot result_;
  sdk::Slot bias_;
  sdk::Slot residual_;
  std::array<sdk::Slot, vector::kMaxChainLength> operands_{};
};

}  // namespace tenon::cpu
