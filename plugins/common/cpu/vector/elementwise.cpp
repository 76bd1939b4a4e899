// Elementwise nodes, alone or in chains.
#include <utility>

#include "broadcast.hpp"
#include "families.hpp"
#include "function.hpp"

namespace tenon::cpu::vector {
namespace {

double nanoseconds_per_element(Op op, bool is_vector) {
  switch (op) {
    case Op::Exp:
    case Op::Log:
    case Op::Erf:
    case Op::Sin:
    case Op::Cos:
    case Op::Tanh:
    case Op::Sigmoid:
    case Op::Silu:
    case Op::Gelu:
    case Op::Softplus:
      return 0.6;
    case Op::Tan:
    case Op::Asin:
    case Op::Acos:
    case Op::Atan:
    case Op::Sinh:
    case Op::Cosh:
    case Op::Asinh:
    case Op::Acosh:
    case Op::Atanh:
    case Op::Pow:
    case Op::Div:
    case Op::Mod:
      return is_vector ? 0.2 : 5;
    default:
      return is_vector ? 0.12 : 0.3;
  }
}

/// The type of the arithmetic: that of a comparison's operands, and otherwise of the result.
DType working_type(const sdk::Node& node) {
  const bool compares = node.output().dtype() == DType::Bool && node.op() != Op::Where;
  return compares || node.op() == Op::Quantize ? node.input(0).dtype() : node.output().dtype();
}

/// As in "mul_add_relu_f32_avx2", or "where_f32_baseline+add_f32_avx2".
std::string chain_name(const Kernels& kernels, std::span<const sdk::Node> nodes) {
  const DType dtype = working_type(nodes.front());
  std::string head;
  if (!find_function(nodes.front())) {
    head = kernel_name(snake_case_name(nodes.front().op()), dtype, kBaseline);
    nodes = nodes.subspan(1);
    if (nodes.empty()) {
      return head;
    }
    head += '+';
  }
  std::string operations;
  for (const sdk::Node& node : nodes) {
    operations.append(operations.empty() ? "" : "_").append(snake_case_name(node.op()));
  }
  return head + kernel_name(operations, dtype, kernels.instruction_set);
}

}  // namespace

sdk::Answer supports_elementwise(const sdk::Node& node) {
  if ((find_function(node) && !is_half_function(node)) || find_baseline_kernel(node) != nullptr) {
    return sdk::accept();
  }
  if (node.op() == Op::Cast) {
    return sdk::decline("there is no Cast kernel from " +
                        std::string(name_of(node.input(0).dtype())) + " to " +
                        std::string(name_of(node.output().dtype())));
  }
  if (node.op() == Op::Dequantize || !node.has_input(0)) {
    return decline_type(node, node.output().dtype());
  }
  return decline_type(node, node.input(0).dtype());
}

bool starts_chain(const sdk::Node& node) {
  return (node.output().dtype() == DType::Float32 || is_half_function(node)) &&
         !node.is_quantized() && (find_function(node) || find_baseline_kernel(node) != nullptr);
}

void lower_chain(sdk::StepBuilder& steps, const Kernels& kernels,
                 std::span<const sdk::Node> nodes) {
  std::vector<BroadcastLoop::Input> inputs;
  std::vector<BroadcastLoop::Operation> operations;
  inputs.reserve(nodes.size() + 2);
  operations.reserve(nodes.size());
  double nanoseconds = 0;
  for (size_t n = 0; n < nodes.size(); ++n) {
    const sdk::Node& node = nodes[n];
    const std::optional<FunctionCall> call = find_function(node);
    BroadcastLoop::Operation operation{};
    if (call) {
      operation = {kernels.elementwise(call->function), call->alpha, call->beta};
    } else {
      operation = {find_baseline_kernel(node)};
    }
    for (size_t i = 0; i < (call ? call->inputs : node.input_count()); ++i) {
      if (n > 0 && node.input(i) == nodes[n - 1].output()) {
        operation.sources[i] = BroadcastLoop::kRunningValue;
      } else {
        operation.sources[i] = static_cast<uint8_t>(inputs.size());
        inputs.push_back({node.input(i), !call});
      }
    }
    operations.push_back(operation);
    nanoseconds += nanoseconds_per_element(node.op(), call.has_value());
  }
  BroadcastLoop loop(steps, kernels, inputs, std::move(operations), nodes.back().output(),
                     nanoseconds);
  steps.add(chain_name(kernels, nodes), working_type(nodes.front()), nodes,
            [loop = std::move(loop)](const sdk::Frame& frame) {
              if (!loop.run(frame)) {
                throw Error(TENON_INVALID, "an integer is divided by 0; check the model's inputs");
              }
            });
}

}  // namespace tenon::cpu::vector
