// Runs of common elementwise nodes on floats, as an epilogue over a tensor that is only loaded.
#include "epilogue.hpp"
#include "family.hpp"

namespace tenon::gpu {
namespace {

/// The operand that has the result's size.
sdk::Value running_input(const sdk::Node& node) {
  const bool takes_second = node.has_input(1) && node.input(0).count() != node.output().count();
  return node.input(takes_second ? 1 : 0);
}

std::optional<sdk::Answer> supports(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.has_input(0) && Epilogue::can_hold(running_input(node), {&node, 1})) {
    return sdk::accept();
  }
  return std::nullopt;
}

bool extends(std::span<const sdk::Node> chain, const sdk::Node& next) {
  std::vector<sdk::Node> nodes(chain.begin(), chain.end());
  nodes.push_back(next);
  return Epilogue::can_hold(running_input(chain.front()), nodes);
}

void lower(Builder& builder, const Work& work) {
  const sdk::Value x = running_input(work.head());
  const Slot input = builder.read(x);
  const Epilogue epilogue(builder, x, work.nodes, input.dtype == DType::Float16);
  Dispatch dispatch = Dispatch::per_item({"chain", "chain"}, divide_up(x.count(), 4));
  epilogue.pass(dispatch.read(input).integer(x.count()));
  builder.add(work.nodes, "chain_" + short_name(input.dtype), DType::Float32, {dispatch});
}

}  // namespace

extern const Family kChains{supports, lower, extends};

}  // namespace tenon::gpu
