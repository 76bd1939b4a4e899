#include "operators.hpp"

#include <array>
#include <utility>

#include "families.hpp"

namespace tenon::cpu::vector {
namespace {

struct Family {
  sdk::Answer (*supports)(const sdk::Node& node);
  void (*lower)(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node);
};

sdk::Answer supports_any_type(const sdk::Node& /*node*/) {
  return sdk::accept();
}

void lower_elementwise(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  lower_chain(steps, kernels, {&node, 1});
}

Family family_of(Op op) {
  switch (op) {
    case Op::Transpose:
      return {supports_any_type, lower_transpose};
    case Op::Slice:
      return {supports_any_type, lower_slice};
    case Op::Expand:
      return {supports_any_type, lower_expand};
    case Op::Concat:
      return {supports_any_type, lower_concat};
    case Op::Pad:
      return {supports_pad, lower_pad};
    case Op::ReduceSum:
    case Op::ReduceMean:
    case Op::ReduceProd:
    case Op::ReduceMax:
    case Op::ReduceMin:
      return {supports_reduce, lower_reduce};
    case Op::Softmax:
    case Op::LogSoftmax:
      return {supports_float32, lower_softmax};
    case Op::LayerNorm:
    case Op::RmsNorm:
      return {supports_float32, lower_normalize};
    case Op::MaxPool:
    case Op::ArgMaxPool:
    case Op::AveragePool:
      return {supports_pool, lower_pool};
    case Op::Resize:
      return {supports_resize, lower_resize};
    case Op::GridSample:
      return {supports_grid_sample, lower_grid_sample};
    case Op::Gather:
    case Op::GatherElements:
    case Op::GatherND:
      return {supports_any_type, lower_gather};
    case Op::ScatterElements:
    case Op::ScatterND:
      return {supports_scatter, lower_scatter};
    case Op::ArgMax:
    case Op::ArgMin:
      return {supports_arg_reduce, lower_arg_reduce};
    case Op::TopK:
      return {supports_common_number, lower_top_k};
    case Op::Cumulate:
      return {supports_common_number, lower_cumulate};
    case Op::Iota:
      return {supports_iota, lower_iota};
    default:
      return {supports_elementwise, lower_elementwise};
  }
}

sdk::Answer decline_quantized(const sdk::Node& node) {
  return decline_type(node, DType::Int8);
}

Family family_of(const sdk::Node& node) {
  if (!node.is_quantized()) {
    return family_of(node.op());
  }
  if (node.input_quantization(0) == nullptr || node.output_quantization() == nullptr) {
    return {decline_quantized, nullptr};
  }
  if (node.op() == Op::ReduceMean) {
    return {supports_mean_of_levels, lower_mean_of_levels};
  }
  const bool has_kernel = node.op() == Op::AveragePool || node.op() == Op::Resize;
  return has_kernel ? family_of(node.op()) : Family{decline_quantized, nullptr};
}

}  // namespace

sdk::Answer supports(const sdk::Node& node) {
  return family_of(node).supports(node);
}

void lower(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  family_of(node).lower(steps, kernels, node);
}

std::string snake_case_name(Op op) {
  std::string name;
  bool after_lower_case = false;
  for (const char letter : name_of(op)) {
    const bool is_upper_case = letter >= 'A' && letter <= 'Z';
    if (is_upper_case && after_lower_case) {
      name += '_';
    }
    name += is_upper_case ? static_cast<char>(letter - 'A' + 'a') : letter;
    after_lower_case = !is_upper_case;
  }
  return name;
}

std::string kernel_name(std::string_view operation, DType dtype, std::string_view instruction_set) {
  static constexpr std::array<std::string_view, kDTypes.size()> kShortNames{
      "f32", "f64", "f16", "bf16", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool"};
  std::string name;
  name.reserve(operation.size() + instruction_set.size() + 6);
  name.append(operation).append("_").append(kShortNames[static_cast<size_t>(dtype) - 1]);
  name.append("_").append(instruction_set);
  return name;
}

void add_step(sdk::StepBuilder& steps, const sdk::Node& node, DType dtype,
              std::string_view instruction_set, sdk::StepBuilder::Run run) {
  steps.add(kernel_name(snake_case_name(node.op()), dtype, instruction_set), dtype, node,
            std::move(run));
}

Requantization requantization_of(const sdk::Node& node) {
  const tenon_quantization& from = *node.input_quantization(0);
  const tenon_quantization& to = *node.output_quantization();
  return {static_cast<float>(*from.zero_points), multiplier(double{*from.scales} / *to.scales),
          static_cast<float>(*to.zero_points)};
}

sdk::Answer decline_type(const sdk::Node& node, DType dtype) {
  return sdk::decline("there is no " + std::string(name_of(node.op())) + " kernel for " +
                      std::string(name_of(dtype)));
}

sdk::Answer supports_float32(const sdk::Node& node) {
  const DType dtype = node.input(0).dtype();
  return dtype == DType::Float32 ? sdk::accept() : decline_type(node, dtype);
}

sdk::Answer supports_common_number(const sdk::Node& node) {
  const DType dtype = node.input(0).dtype();
  return is_common_number(dtype) ? sdk::accept() : decline_type(node, dtype);
}

}  // namespace tenon::cpu::vector
