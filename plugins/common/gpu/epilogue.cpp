#include "epilogue.hpp"

#include <array>
#include <cmath>
#include <optional>

#include <tenon/sdk/epilogue.hpp>

#include "half_range.hpp"

namespace tenon::gpu {
namespace {

constexpr size_t kMostOperations = 8;
constexpr size_t kMostConstants = 8;

/// An operation's code is its function, plus where its other operand is from.
constexpr uint8_t kWithConstant = 64;
constexpr uint8_t kWithSide = 128;

std::optional<Operation> find_operation(const sdk::Node& node, const sdk::Value& running) {
  if (node.is_quantized() || !is_float(running.dtype()) ||
      node.output().count() != running.count()) {
    return std::nullopt;
  }
  std::optional<Operation> operation = find_function(node, node.input(0) == running);
  if (operation) {
    operation->other = sdk::side_operand(node, running);
  }
  if (!operation || !operation->other) {
    return operation;
  }
  const sdk::Value& other = *operation->other;
  if (other.is_constant() && other.count() == 1) {
    operation->constants = {real_element(other, 0)};
    return operation;
  }
  operation->map = map_broadcast(other, node.output());
  return operation->map.empty() ? std::nullopt : operation;
}

/// Whether float16 holds the result about as well as it holds the running value.
bool keeps_range(Builder& builder, const Operation& operation) {
  const Function function = operation.function;
  if (function == kLeakyRelu) {
    return find_half_fit(operation.constants[0]) == HalfFit::Modest;
  }
  if (function == kClip) {
    // A tiny bound is there to keep the result from being 0.
    const auto vanishes = [](float bound) { return find_half_fit(bound) == HalfFit::Vanishes; };
    return operation.constants[0] <= kLargestHalf && operation.constants[1] >= -kLargestHalf &&
           !vanishes(operation.constants[0]) && !vanishes(operation.constants[1]);
  }
  if (function < kAdd) {
    return function <= kToHalf;
  }
  if (operation.other && operation.other->is_constant()) {
    return function < kDiv && half_fit(builder.host(), *operation.other) == HalfFit::Modest;
  }
  return function < kMul &&
         (!operation.other || builder.read(*operation.other).dtype == DType::Float16);
}

}  // namespace

bool Epilogue::can_hold(const sdk::Value& running, std::span<const sdk::Node> nodes) {
  size_t constants = 0;
  size_t sides = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto operation = find_operation(nodes[i], i == 0 ? running : nodes[i - 1].output());
    if (!operation) {
      return false;
    }
    constants += operation->constants.size();
    sides += operation->map.empty() ? 0 : 1;
  }
  return nodes.size() <= kMostOperations && constants <= kMostConstants && sides <= Sides::kMost;
}

bool Epilogue::extends(std::span<const sdk::Node> chain, const sdk::Node& next,
                       const Traits& /*traits*/) {
  std::vector<sdk::Node> nodes(chain.begin() + 1, chain.end());
  nodes.push_back(next);
  return can_hold(chain.front().output(), nodes);
}

Epilogue::Epilogue(Builder& builder, const sdk::Value& running, std::span<const sdk::Node> nodes,
                   bool fits_half) {
  sdk::Value result = running;
  for (const sdk::Node& node : nodes) {
    const Operation operation = *find_operation(node, result);
    result = node.output();
    fits_half = fits_half && builder.permits_half(result) && keeps_range(builder, operation);
    const uint8_t source = !operation.other ? 0 : operation.map.empty() ? kWithConstant : kWithSide;
    codes_.push_back(operation.function + source);
    constants_.insert(constants_.end(), operation.constants.begin(), operation.constants.end());
    if (source == kWithSide) {
      sides_.add(builder.read(*operation.other), operation.map);
    }
  }
  output_ = builder.write(result, fits_half);
}

void Epilogue::pass(Dispatch& dispatch) const {
  std::array<uint32_t, 2> packed{};
  for (size_t i = 0; i < codes_.size(); ++i) {
    packed[i / 4] |= uint32_t{codes_[i]} << (8 * (i % 4));
  }
  std::vector<float> constants = constants_;
  constants.resize(kMostConstants);
  dispatch.write(output_).operations(packed).reals(constants);
  sides_.pass(dispatch);
}

}  // namespace tenon::gpu
