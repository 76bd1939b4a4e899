// A kernel does the work of one node. It is made when the node is compiled, and copies all that it
// needs from the node, which is only borrowed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <tenon/sdk/step_builder.hpp>

#include "elements.hpp"

namespace tenon::reference {

using sdk::Node;
using sdk::product;
using sdk::Slot;
using sdk::StepBuilder;
using sdk::Value;

/// Room for some elements of type T for each worker of a step.
template <typename T>
struct WorkerScratch {
  WorkerScratch(StepBuilder& steps, int64_t elements)
      : slot(steps.scratch(static_cast<size_t>(elements) * sizeof(T) * steps.host().threads())),
        count(elements) {}

  Slot slot;
  int64_t count;
};

struct Operand {
  Slot slot;
  DType dtype = DType::Bool;
  bool present = false;
};

/// Interpolation's work is exponential in its axes, so with more than these it asks whether the run
/// was cancelled.
constexpr size_t kAxesBetweenChecks = 4;

/// One node's operands during a run.
class Call {
 public:
  Call(const sdk::Frame& frame, std::span<const Operand> inputs, std::span<const Operand> outputs)
      : frame_(frame), inputs_(inputs), outputs_(outputs) {}

  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i].present; }

  template <typename T = std::byte>
  const T* input_data(size_t i) const {
    return frame_.data<const T>(inputs_[i].slot);
  }

  template <typename T = std::byte>
  T* output_data(size_t i = 0) const {
    return frame_.data<T>(outputs_[i].slot);
  }

  template <typename W>
  Reader<W> input(size_t i) const {
    return {input_data(i), inputs_[i].dtype};
  }

  template <typename W>
  Writer<W> output(size_t i = 0) const {
    return {output_data(i), outputs_[i].dtype};
  }

  Reader<uint64_t> input_bits(size_t i) const { return {input_data(i), bits_of(inputs_[i].dtype)}; }
  Writer<uint64_t> output_bits() const { return {output_data(), bits_of(outputs_[0].dtype)}; }

  template <typename T>
  T* scratch(Slot slot) const {
    return frame_.data<T>(slot);
  }

  template <typename T>
  T* scratch(const WorkerScratch<T>& room, uint32_t worker) const {
    return frame_.data<T>(room.slot) + room.count * worker;
  }

  /// A loop whose length the operands' sizes do not bound asks this, and stops. The step then
  /// fails, so its results do not matter.
  bool is_cancelled() const { return frame_.host().cancelled(); }

  /// Calls body(index, worker) for each index below `count`, on the host's threads if that is worth
  /// it for an index that touches about `cost` elements. The body must not throw. A run that is
  /// cancelled leaves indices out.
  template <typename Body>
  void parallel_for(int64_t count, int64_t cost, const Body& body) const {
    constexpr int64_t kElementsPerTask = 16384;
    const int64_t batch = std::max<int64_t>(kElementsPerTask / std::max<int64_t>(cost, 1), 1);
    const auto tasks = static_cast<size_t>((count + batch - 1) / batch);
    frame_.host().parallel_for(tasks, [&](size_t task, uint32_t worker) {
      if (is_cancelled()) {
        return;
      }
      const int64_t first = static_cast<int64_t>(task) * batch;
      for (int64_t index = first; index < std::min(first + batch, count); ++index) {
        body(index, worker);
      }
    });
  }

 private:
  const sdk::Frame& frame_;
  std::span<const Operand> inputs_;
  std::span<const Operand> outputs_;
};

/// Only called if some output has an element.
using Kernel = std::function<void(const Call&)>;

// attention.cpp
Kernel attention_kernel(StepBuilder& steps, const Node& node);
// binary.cpp
Kernel broadcast_kernel(StepBuilder& steps, const Node& node);
// indexing.cpp
Kernel gather_kernel(StepBuilder& steps, const Node& node);
Kernel scatter_kernel(StepBuilder& steps, const Node& node);
// linear_algebra.cpp
Kernel det_kernel(StepBuilder& steps, const Node& node);
Kernel dft_kernel(StepBuilder& steps, const Node& node);
// movement.cpp
Kernel bit_cast_kernel(StepBuilder& steps, const Node& node);
Kernel concat_kernel(StepBuilder& steps, const Node& node);
Kernel expand_kernel(StepBuilder& steps, const Node& node);
Kernel pad_kernel(StepBuilder& steps, const Node& node);
Kernel slice_kernel(StepBuilder& steps, const Node& node);
Kernel transpose_kernel(StepBuilder& steps, const Node& node);
// normalization.cpp
Kernel normalize_kernel(StepBuilder& steps, const Node& node);
Kernel softmax_kernel(StepBuilder& steps, const Node& node);
// pooling.cpp
Kernel pool_kernel(StepBuilder& steps, const Node& node);
// products.cpp
Kernel conv_kernel(StepBuilder& steps, const Node& node);
Kernel mat_mul_kernel(StepBuilder& steps, const Node& node);
// recurrent.cpp
Kernel recurrent_kernel(StepBuilder& steps, const Node& node);
// reduction.cpp
Kernel arg_reduce_kernel(StepBuilder& steps, const Node& node);
Kernel cumulate_kernel(StepBuilder& steps, const Node& node);
Kernel reduce_kernel(StepBuilder& steps, const Node& node);
// resize.cpp
Kernel resize_kernel(StepBuilder& steps, const Node& node);
// sampling.cpp
Kernel grid_sample_kernel(StepBuilder& steps, const Node& node);
Kernel roi_align_kernel(StepBuilder& steps, const Node& node);
// selection.cpp
Kernel non_max_suppression_kernel(StepBuilder& steps, const Node& node);
Kernel non_zero_kernel(StepBuilder& steps, const Node& node);
Kernel top_k_kernel(StepBuilder& steps, const Node& node);
Kernel unique_kernel(StepBuilder& steps, const Node& node);
// sources.cpp
Kernel iota_kernel(StepBuilder& steps, const Node& node);
Kernel random_kernel(StepBuilder& steps, const Node& node);
// unary.cpp
Kernel unary_kernel(StepBuilder& steps, const Node& node);

/// For a node that reaches a family that lacks its operator or type.
[[noreturn]] void throw_unimplemented(const Node& node);

}  // namespace tenon::reference
