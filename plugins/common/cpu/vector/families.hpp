// The families of operators that operators.cpp dispatches to. Each has a file of its own.
#pragma once

#include <string>
#include <string_view>

#include "operators.hpp"

namespace tenon::cpu::vector {

/// Stands for the instruction set in the names of kernels that are plain C++, compiled once.
inline constexpr std::string_view kBaseline = "baseline";

/// As in "layer_norm".
std::string snake_case_name(Op op);

/// As in "layer_norm_f32_avx2".
std::string kernel_name(std::string_view operation, DType dtype, std::string_view instruction_set);

/// Ends the step of one node, naming it after the operator.
void add_step(sdk::StepBuilder& steps, const sdk::Node& node, DType dtype,
              std::string_view instruction_set, sdk::StepBuilder::Run run);

sdk::Answer decline_type(const sdk::Node& node, DType dtype);

/// Accepts a node whose first input is float32.
sdk::Answer supports_float32(const sdk::Node& node);

constexpr bool is_common_number(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Int32 || dtype == DType::Int64;
}

/// Accepts a node whose first input is of such a type.
sdk::Answer supports_common_number(const sdk::Node& node);

/// Calls `visitor` with a zero of one of those three types.
template <typename Visitor>
auto visit_common_number(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Float32) {
    return visitor(float{});
  }
  return dtype == DType::Int32 ? visitor(int32_t{}) : visitor(int64_t{});
}

/// From the levels of a quantized node's first input to those of its result.
Requantization requantization_of(const sdk::Node& node);

sdk::Answer supports_elementwise(const sdk::Node& node);

void lower_transpose(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
void lower_slice(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
void lower_expand(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
void lower_concat(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
sdk::Answer supports_pad(const sdk::Node& node);
void lower_pad(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

sdk::Answer supports_reduce(const sdk::Node& node);
void lower_reduce(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
void lower_softmax(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
void lower_normalize(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

sdk::Answer supports_pool(const sdk::Node& node);
void lower_pool(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
/// A quantized ReduceMean over neighbouring axes.
sdk::Answer supports_mean_of_levels(const sdk::Node& node);
void lower_mean_of_levels(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
sdk::Answer supports_resize(const sdk::Node& node);
void lower_resize(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
sdk::Answer supports_grid_sample(const sdk::Node& node);
void lower_grid_sample(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

void lower_gather(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
sdk::Answer supports_scatter(const sdk::Node& node);
void lower_scatter(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

sdk::Answer supports_arg_reduce(const sdk::Node& node);
void lower_arg_reduce(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
void lower_top_k(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

void lower_cumulate(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
sdk::Answer supports_iota(const sdk::Node& node);
void lower_iota(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);

}  // namespace tenon::cpu::vector
