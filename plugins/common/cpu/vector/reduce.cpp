// Reductions over any axes, as one pass for each group of neighbouring axes.
#include <algorithm>
#include <utility>

#include "along_axis.hpp"
#include "arithmetic.hpp"
#include "families.hpp"

namespace tenon::cpu::vector {
namespace {

template <typename T, T (*Combine)(T, T)>
void reduce_plainly(const AxisPass& pass) {
  for (size_t slab = 0; slab < pass.outer; ++slab) {
    const T* x = static_cast<const T*>(pass.x) + slab * pass.length * pass.inner;
    T* y = static_cast<T*>(pass.y) + slab * pass.inner;
    for (size_t column = 0; column < pass.width; ++column) {
      T total = x[column];
      for (size_t i = 1; i < pass.length; ++i) {
        total = Combine(total, x[i * pass.inner + column]);
      }
      y[column] = total;
    }
  }
}

template <typename T>
AxisKernel find_plain_kernel(Op op) {
  if (op == Op::ReduceMax) {
    return reduce_plainly<T, greater_of<T>>;
  }
  if (op == Op::ReduceMin) {
    return reduce_plainly<T, lesser_of<T>>;
  }
  if constexpr (sizeof(T) >= 4) {
    if (op != Op::ReduceMean) {
      return op == Op::ReduceSum ? reduce_plainly<T, sum_of<T>> : reduce_plainly<T, product_of<T>>;
    }
  }
  return nullptr;
}

AxisKernel find_plain_kernel(const sdk::Node& node) {
  switch (node.input(0).dtype()) {
    case DType::Int32:
      return find_plain_kernel<int32_t>(node.op());
    case DType::Int64:
      return find_plain_kernel<int64_t>(node.op());
    case DType::UInt8:
    case DType::Bool:
      return find_plain_kernel<uint8_t>(node.op());
    default:
      return nullptr;
  }
}

AxisKernels find_kernels(const Kernels& kernels, const sdk::Node& node) {
  if (const AxisKernel plain = find_plain_kernel(node); plain != nullptr) {
    return {plain, plain};
  }
  switch (node.op()) {
    case Op::ReduceSum:
      return kernels.sum;
    case Op::ReduceMean:
      return kernels.mean;
    case Op::ReduceProd:
      return kernels.product;
    case Op::ReduceMax:
      return kernels.max;
    default:
      return kernels.min;
  }
}

/// Cuts a large first pass with few slabs in two, so that threads can share it, each reading the
/// region that it probably wrote. The cut depends on the shape alone.
void split_first_pass(std::vector<AroundAxis>& passes) {
  constexpr size_t kLeastCount = 16384;
  constexpr size_t kMostParts = 16;
  constexpr size_t kLeastPartLength = 32;
  const AroundAxis whole = passes.front();
  if (whole.outer >= kMostParts / 2 || whole.count() < kLeastCount) {
    return;
  }
  for (size_t parts = std::min(kMostParts, whole.length / kLeastPartLength); parts > 1; --parts) {
    if (whole.length % parts == 0) {
      passes.front().length = parts;
      passes.insert(passes.begin(), {whole.outer * parts, whole.length / parts, whole.inner});
      return;
    }
  }
}

/// The shape that each pass sees, innermost group first. There is always one.
std::vector<AroundAxis> plan_passes(const sdk::Value& x, const sdk::Value& y) {
  std::vector<AroundAxis> passes;
  auto outer = static_cast<size_t>(x.count());
  size_t inner = 1;
  for (size_t axis = x.rank(); axis-- > 0;) {
    const auto extent = static_cast<size_t>(x.extent(axis));
    outer /= extent;
    if (x.extent(axis) == y.extent(axis)) {
      inner *= extent;
    } else if (!passes.empty() && passes.back().inner == inner) {
      passes.back() = {outer, passes.back().length * extent, inner};
    } else {
      passes.push_back({outer, extent, inner});
    }
  }
  if (passes.empty()) {
    passes.push_back({1, 1, inner});
  }
  split_first_pass(passes);
  return passes;
}

}  // namespace

sdk::Answer supports_reduce(const sdk::Node& node) {
  if (node.input(0).count() == 0 && node.output().count() != 0) {
    return sdk::decline("there is no kernel for a reduction over no elements");
  }
  return find_plain_kernel(node) != nullptr ? sdk::accept() : supports_float32(node);
}

void lower_reduce(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  struct Pass {
    AlongAxis loop;
    sdk::Slot result;
  };
  const DType dtype = node.output().dtype();
  const size_t size = size_of(dtype);
  const bool is_vector = dtype == DType::Float32;
  const sdk::Slot x = steps.read(node.input(0));
  const std::vector<AroundAxis> shapes = plan_passes(node.input(0), node.output());
  std::vector<Pass> passes;
  for (const AroundAxis& shape : shapes) {
    const bool is_last = &shape == &shapes.back();
    passes.push_back(
        {{steps.host(),
          find_kernels(kernels, node),
          shape,
          size,
          {1, size},
          is_vector ? 0.07 : 0.7},
         is_last ? steps.write(node.output()) : steps.scratch(shape.outer * shape.inner * size)});
  }
  add_step(steps, node, dtype, is_vector ? kernels.instruction_set : kBaseline,
           [x, passes = std::move(passes)](const sdk::Frame& frame) {
             const void* operand = frame.data<const void>(x);
             for (const Pass& pass : passes) {
               pass.loop.run(frame.host(), operand, frame.data<void>(pass.result));
               operand = frame.data<const void>(pass.result);
             }
           });
}

}  // namespace tenon::cpu::vector
