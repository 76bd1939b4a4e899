#include "formats/paddle/unfreezing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenon::core::paddle {
namespace {

constexpr std::string_view kPerTensor = "fake_dequantize_max_abs";
constexpr std::string_view kPerChannel = "fake_channel_wise_dequantize_max_abs";

/// The slots of a product's factors, and the axis of the weights along which its results lie.
struct Factors {
  const char* input;
  const char* weights;
  int64_t axis;
};

double number_of(const Operation& operation, std::string_view name, double fallback,
                 size_t index = 0) {
  const auto found = operation.settings.find(name);
  return found != operation.settings.end() && index < found->second.reals.size()
             ? found->second.reals[index]
             : fallback;
}

std::optional<Factors> factors_of(const Operation& product) {
  const std::string& type = product.type;
  if (product.inputs.size() != 2) {
    return std::nullopt;  // A bias would be scaled too.
  }
  if (type == "conv2d" || type == "depthwise_conv2d") {
    return Factors{"Input", "Filter", 0};
  }
  if (type == "conv2d_transpose" && number_of(product, "groups", 1) == 1) {
    return Factors{"Input", "Filter", 1};
  }
  if (type == "mul" || type == "matmul" || type == "matmul_v2") {
    const bool swaps = number_of(product, type == "matmul" ? "transpose_Y" : "trans_y", 0) != 0;
    return Factors{"X", "Y", swaps ? 0 : 1};
  }
  return std::nullopt;
}

/// Makes `product` read its slot through a new operator like `scaling`.
Operation before(Operation& product, const char* slot, Operation scaling) {
  Names& operand = product.inputs[slot];
  scaling.inputs["X"] = operand;
  operand = {product.name + '.' + slot};
  scaling.outputs["Out"] = operand;
  return scaling;
}

/// x * scale / range, where an absent scale is 1.
Operation per_tensor(Names scale, double range) {
  Operation operation{std::string(kPerTensor)};
  if (!scale.empty()) {
    operation.inputs["Scale"] = std::move(scale);
  }
  operation.settings["max_range"].reals = {range};
  return operation;
}

/// What is to go before `product` in place of `scaling`, or nothing if that cannot be moved.
std::vector<Operation> hoist(Operation& product, const Operation& scaling, const Program& program) {
  const std::optional<Factors> factors = factors_of(product);
  if (!factors || product.input(factors->weights).size() != 1 ||
      !program.declared_weights.contains(product.input(factors->weights)[0])) {
    return {};
  }
  if (scaling.type == kPerTensor) {
    // The range is 127 for the input, times 127 over the weights' greatest magnitude.
    return {before(product, factors->input, per_tensor(scaling.input("Scale"), 127)),
            before(product, factors->weights,
                   per_tensor({}, number_of(scaling, "max_range", 0) / 127))};
  }
  const Names& scales = scaling.input("Scales");
  if (scales.size() != 2) {
    return {};
  }
  Operation channels{std::string(kPerChannel)};
  channels.inputs["Scales"] = {scales[0]};
  channels.settings["quant_bits"].reals = {number_of(scaling, "quant_bits", 8)};
  channels.settings["quant_axis"].add_integer(factors->axis);
  const double range = std::exp2(number_of(scaling, "quant_bits", 8, 1) - 1) - 1;
  return {before(product, factors->input, per_tensor({scales[1]}, range)),
          before(product, factors->weights, std::move(channels))};
}

}  // namespace

void unfreeze(Block& block, const Program& program) {
  std::map<std::string, std::vector<Operation*>, std::less<>> readers;
  for (Operation& operation : block.operations) {
    for (const auto& [slot, names] : operation.inputs) {
      for (const std::string& name : names) {
        readers[name].push_back(&operation);
      }
    }
    for (Block& inner : operation.blocks) {
      unfreeze(inner, program);
    }
  }
  std::vector<Operation> operations;
  for (Operation& operation : block.operations) {
    const Names& result = operation.output(operation.main_slot());
    const bool is_inner = result.size() == 1 && readers[result[0]].size() == 1 &&
                          std::ranges::count(program.output_variables, result[0]) == 0;
    Operation* next = is_inner ? readers[result[0]][0] : nullptr;
    if (next != nullptr && next > &operation && next->input("X") == result &&
        (next->type == kPerTensor || next->type == kPerChannel)) {
      const std::vector<Operation> hoisted = hoist(operation, *next, program);
      operations.insert(operations.end(), hoisted.begin(), hoisted.end());
      if (!hoisted.empty()) {
        *next = assignment(result, next->output("Out"));
      }
    }
    operations.push_back(std::move(operation));
  }
  block.operations = std::move(operations);
}

}  // namespace tenon::core::paddle
