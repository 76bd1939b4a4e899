// Recipes for the operators that the core runs itself.
#include <utility>

#include "proposal.hpp"

namespace tenon::conform::recipes {
namespace {

/// A few nodes that keep a value's shape and its order of magnitude.
ValueId add_body_nodes(core::Builder& body, Random& random, ValueId x, ValueId captured) {
  body.set_node_name("body");
  const ValueId mixed = body.add(random.pick({Op::Add, Op::Sub, Op::Max}), {x, captured});
  return body.add(random.pick({Op::Tanh, Op::Relu, Op::Neg, Op::Sigmoid}), {mixed});
}

Graph draw_branch(Random& random, const Extents& extents) {
  core::Builder body(nullptr);
  const ValueId x = body.input("x", DType::Float32, extents);
  const ValueId captured = body.input("captured", DType::Float32, extents);
  body.output(random.chance(0.2) ? x : add_body_nodes(body, random, x, captured));
  return std::move(body).finish();
}

Graph draw_loop_body(Random& random, const Extents& extents, bool scans) {
  core::Builder body(nullptr);
  const ValueId iteration = body.input("iteration", DType::Int64, {});
  body.input("condition", DType::Bool, {});
  const ValueId x = body.input("x", DType::Float32, extents);
  const ValueId captured = body.input("captured", DType::Float32, extents);
  const ValueId next = add_body_nodes(body, random, x, captured);
  body.output(body.add(Op::Less, {iteration, body.scalar(2, DType::Int64)}));
  body.output(next);
  if (scans) {
    body.output(random.chance(0.5) ? next : x);
  }
  return std::move(body).finish();
}

}  // namespace

void sizes(Proposal& proposal) {
  const Shape drawn = draw_shape(proposal.random, 2);
  const Shape shape = proposal.draft.shape(proposal.draft.input(DType::Float32, drawn, {}, {0, 1}));
  proposal.set_list("shape", {3});
  proposal.set_list("values", {core::min(shape[0], 1), core::less(shape[0], shape[1]), 1});
}

void control(Proposal& proposal) {
  Draft& draft = proposal.draft;
  Random& random = proposal.random;
  const Shape shape = proposal.first(0, 4);
  const ValueId x = proposal.node().inputs[0];
  require(draft.dtype(x) == DType::Float32);
  const Extents extents = core::fixed_extents(shape);
  const ValueId captured = draft.operand(DType::Float32, shape, {}, 0.3);
  const ValueId condition = draft.input(DType::Bool, {});
  if (proposal.op() == Op::If) {
    Graph if_true = draw_branch(random, extents);
    draft.builder().add_if({condition, x, captured}, std::move(if_true),
                           draw_branch(random, extents));
  } else {
    const ValueId trips = draft.operand(DType::Int64, {}, Domain::range(0, 4), 0.5);
    const bool scans = random.chance(0.5);
    const ValueId first_condition = random.chance(0.5) ? condition : core::kNoValue;
    draft.builder().add_loop({trips, first_condition, x, captured}, 1,
                             draw_loop_body(random, extents, scans));
  }
  draft.check();
}

}  // namespace tenon::conform::recipes
