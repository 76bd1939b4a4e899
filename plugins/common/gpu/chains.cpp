// Runs of common elementwise nodes, float or quantized, as an epilogue over a tensor that is only
// loaded.
#include "epilogue.hpp"
#include "family.hpp"
#include "level_epilogue.hpp"

namespace tenon::gpu {
namespace {

/// The operand that has the result's size.
sdk::Value running_input(const sdk::Node& node) {
  const bool takes_second = node.has_input(1) && node.input(0).count() != node.output().count();
  return node.input(takes_second ? 1 : 0);
}

bool can_hold(std::span<const sdk::Node> nodes) {
  const sdk::Value x = running_input(nodes.front());
  return Epilogue::can_hold(x, nodes) || LevelEpilogue::can_hold(x, nodes);
}

std::optional<sdk::Answer> supports_chains(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.has_input(0) && can_hold({&node, 1})) {
    return sdk::accept();
  }
  return std::nullopt;
}

bool extends_chains(std::span<const sdk::Node> chain, const sdk::Node& next,
                    const Traits& /*traits*/) {
  std::vector<sdk::Node> nodes(chain.begin(), chain.end());
  nodes.push_back(next);
  return can_hold(nodes);
}

void lower_levels(Builder& builder, const sdk::Value& x, std::span<const sdk::Node> nodes) {
  const Slot input = builder.read(x);
  const LevelEpilogue epilogue(builder, x, nodes);
  Dispatch dispatch = Dispatch::per_item({"level_chain", "level_chain"}, divide_up(x.count(), 4));
  epilogue.pass(dispatch.read(input).integer(x.count()));
  const std::string types = short_name(input.dtype) + "_to_" + short_name(epilogue.output().dtype);
  builder.add(nodes, "chain_" + types, DType::Float32, {dispatch});
}

void lower_chains(Builder& builder, const Work& work) {
  const sdk::Value x = running_input(work.head());
  if (!Epilogue::can_hold(x, work.nodes)) {
    lower_levels(builder, x, work.nodes);
    return;
  }
  const Slot input = builder.read(x);
  const Epilogue epilogue(builder, x, work.nodes, input.dtype == DType::Float16);
  Dispatch dispatch = Dispatch::per_item({"chain", "chain"}, divide_up(x.count(), 4));
  epilogue.pass(dispatch.read(input).integer(x.count()));
  builder.add(work.nodes, "chain_" + short_name(input.dtype), DType::Float32, {dispatch});
}

}  // namespace

extern const Family kChains{supports_chains, lower_chains, extends_chains, 0, true};

}  // namespace tenon::gpu
