#include "elementwise.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "vector/broadcast.hpp"
#include "vector/families.hpp"
#include "vector/function.hpp"

namespace tenon::cpu::int8 {
namespace {

using Reals = std::array<float, 256>;
using Tables = std::map<uint32_t, Table>;

Reals real_operand(const sdk::Node& node, size_t input, const Tables& tables) {
  const sdk::Value value = node.input(input);
  const tenon_quantization* meaning = node.input_quantization(input);
  const auto table = tables.find(value.index());
  Reals reals{};
  for (size_t i = 0; i < reals.size(); ++i) {
    if (meaning == nullptr) {
      reals[i] = *value.data<float>();
    } else {
      const int32_t level = table != tables.end() ? table->second[i] : *value.data<uint8_t>();
      reals[i] = static_cast<float>(level - *meaning->zero_points) * *meaning->scales;
    }
  }
  return reals;
}

/// Runs the float kernels, so the table holds just what Dequantize, the node and Quantize give.
Table evaluate(const vector::Kernels& kernels, const sdk::Node& node, const Tables& tables) {
  Table result{};
  if (node.op() == Op::BitCast) {
    std::ranges::transform(tables.at(node.input(0).index()), result.begin(),
                           [](uint8_t bits) { return bits ^ 0x80; });
    return result;
  }
  const vector::FunctionCall call = vector::find_real_function(node).value();
  Reals a = real_operand(node, 0, tables);
  const Reals b = real_operand(node, call.inputs - 1, tables);
  vector::ElementwisePass pass{.a = {a.data(), 0, 1},
                               .b = {b.data(), 0, 1},
                               .y = a.data(),
                               .rows = 1,
                               .columns = a.size(),
                               .alpha = call.alpha,
                               .beta = call.beta};
  kernels.elementwise(call.function)(pass);
  pass.y = result.data();
  pass.alpha = *node.output_quantization()->scales;
  pass.beta = static_cast<float>(*node.output_quantization()->zero_points);
  kernels.elementwise(vector::Function::ToUInt8)(pass);
  return result;
}

}  // namespace

std::optional<sdk::Value> table_input(const sdk::Node& node) {
  if (node.op() == Op::BitCast && size_of(node.output().dtype()) == 1) {
    return node.input(0);
  }
  if (node.output_quantization() == nullptr || !vector::find_real_function(node)) {
    return std::nullopt;
  }
  std::optional<sdk::Value> source;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const sdk::Value value = node.input(i);
    if (vector::is_constant_scalar(value)) {
      continue;
    }
    if (node.input_quantization(i) == nullptr || source.value_or(value) != value) {
      return std::nullopt;
    }
    source = value;
  }
  return source;
}

bool is_combination(const sdk::Node& node) {
  return (node.op() == Op::Add || node.op() == Op::Sub || node.op() == Op::Mul) &&
         node.input_quantization(0) != nullptr && node.input_quantization(1) != nullptr &&
         node.output_quantization() != nullptr;
}

vector::Combination combination_of(const sdk::Node& node) {
  const tenon_quantization& a = *node.input_quantization(0);
  const tenon_quantization& b = *node.input_quantization(1);
  const tenon_quantization& y = *node.output_quantization();
  const bool multiplies = node.op() == Op::Mul;
  const float b_scale = vector::multiplier(double{*b.scales} / *y.scales);
  return {multiplies,
          static_cast<float>(*a.zero_points),
          vector::multiplier(double{*a.scales} * (multiplies ? *b.scales : 1) / *y.scales),
          static_cast<float>(*b.zero_points),
          node.op() == Op::Sub ? -b_scale : b_scale,
          static_cast<float>(*y.zero_points)};
}

Table tabulate(const vector::Kernels& kernels, const sdk::Value& source, Nodes nodes) {
  Table table{};
  std::iota(table.begin(), table.end(), 0);
  Tables tables{{source.index(), table}};
  for (const sdk::Node& node : nodes) {
    table = evaluate(kernels, node, tables);
    tables.emplace(node.output().index(), table);
  }
  return table;
}

bool extends_elementwise(Nodes chain, const sdk::Node& next) {
  // SiLU and its kin multiply a function of a value by that value.
  const std::optional<sdk::Value> source = table_input(chain[0]);
  return table_input(next) ||
         (source && is_combination(next) && (next.input(0) == source || next.input(1) == source));
}

void lower_elementwise(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  using Loop = vector::BroadcastLoop;
  const vector::Kernels& kernels = *target.vectors;
  const sdk::Node& head = chain.front();
  const std::optional<sdk::Value> source = table_input(head);
  std::vector<Loop::Input> inputs;
  std::vector<Loop::Operation> operations;
  std::string name;
  if (source) {
    inputs.push_back({*source, true});
  } else {
    inputs = {{head.input(0), true}, {head.input(1), true}};
    operations.push_back(
        {.kernel = kernels.combine,
         .sources = {0, 1},
         .parameters = std::make_shared<vector::Combination>(combination_of(head))});
    name = vector::snake_case_name(head.op());
  }
  if (const Nodes rest = chain.subspan(source ? 0 : 1); !rest.empty()) {
    const Table table = tabulate(kernels, source.value_or(head.output()), rest);
    operations.push_back({.kernel = kernels.look_up,
                          .sources = {source ? uint8_t{0} : Loop::kRunningValue},
                          .parameters = std::make_shared<Table>(table)});
    name += source ? "table" : "_table";
  }
  const double nanoseconds = 0.15 * static_cast<double>(operations.size());
  Loop loop(steps, kernels, inputs, std::move(operations), chain.back().output(), nanoseconds);
  steps.add(vector::kernel_name(name, DType::Int8, kernels.instruction_set), DType::Int8, chain,
            [loop = std::move(loop)](const sdk::Frame& frame) { loop.run(frame); });
}

}  // namespace tenon::cpu::int8
