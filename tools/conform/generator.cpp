#include "generator.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "graph/errors.hpp"
#include "patterns.hpp"
#include "proposal.hpp"

namespace tenon::conform {
namespace {

/// Draws until `draw` gives a graph that holds. The name, which has the seed, decides every choice.
Case draw_case(core::Evaluator& reference, const std::string& name, bool is_lone_node,
               const std::function<void(Draft&)>& draw) {
  Random random = Random::named(name);
  std::string failure;
  for (int attempt = 0; attempt < 200; ++attempt) {
    try {
      Draft draft(reference, random, is_lone_node);
      draw(draft);
      return std::move(draft).finish(name);
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  throw Error(TENON_FAILED, fmt::format("cannot draw {}; the last attempt: {}", name, failure));
}

Op draw_operator(Random& random) {
  if (random.chance(0.5)) {
    return random.pick(kOperators).op;
  }
  return random.pick({Op::Add,       Op::Add,       Op::Mul,     Op::Mul,        Op::Sub,
                      Op::Div,       Op::Relu,      Op::Sigmoid, Op::Reshape,    Op::Reshape,
                      Op::Transpose, Op::Transpose, Op::Slice,   Op::Concat,     Op::MatMul,
                      Op::Conv,      Op::Conv,      Op::MaxPool, Op::ReduceMean, Op::Softmax,
                      Op::Cast});
}

/// Tries to add a node that reads the newest value, or at times an older one.
bool try_to_grow(Draft& draft) {
  Random& random = draft.random();
  Draft grown = draft;
  try {
    const ValueId first = random.chance(0.65) ? draft.pool().back() : random.pick(draft.pool());
    const ValueId result = add_node(grown, draw_operator(random), {first});
    if (random.chance(0.1)) {
      grown.expose(result);
    }
  } catch (const Error&) {
    return false;
  }
  draft = std::move(grown);
  return true;
}

std::vector<Pattern> all_patterns() {
  std::vector<Pattern> patterns(layer_patterns().begin(), layer_patterns().end());
  patterns.insert(patterns.end(), formula_patterns().begin(), formula_patterns().end());
  return patterns;
}

}  // namespace

Case draw_node(core::Evaluator& reference, Op op, uint64_t seed, std::optional<DType> dtype,
               const Attributes& attributes) {
  const std::string name = fmt::format("{}{}{}, seed {}", name_of(op), dtype ? " of " : "",
                                       dtype ? name_of(*dtype) : "", seed);
  return draw_case(reference, name, true, [&](Draft& draft) {
    add_node(draft, op, {.dtype = dtype, .attributes = attributes});
    // The builder leaves out a node that changes nothing, and may put a simpler one in its place.
    const std::vector<Node>& nodes = draft.builder().graph().nodes;
    require(nodes.size() == 1 && nodes.front().op == op);
  });
}

Case draw_graph(core::Evaluator& reference, uint64_t seed) {
  return draw_case(reference, fmt::format("graph, seed {}", seed), false, [](Draft& draft) {
    Random& random = draft.random();
    const DType dtype = random.chance(0.8) ? DType::Float32 : random.pick(kDTypes).dtype;
    const Shape shape = draw_shape(random, random.pick({1, 2, 3, 3, 4, 4, 4, 5}));
    draft.input(dtype, shape, {}, random.permutation(shape.size()));
    int64_t wanted = random.between(2, 12);
    for (int attempt = 0; wanted > 0 && attempt < 100; ++attempt) {
      wanted -= try_to_grow(draft) ? 1 : 0;
    }
  });
}

std::vector<std::string_view> pattern_names() {
  std::vector<std::string_view> names;
  for (const Pattern& pattern : all_patterns()) {
    names.push_back(pattern.name);
  }
  return names;
}

Case draw_pattern(core::Evaluator& reference, std::string_view name, uint64_t seed) {
  const std::vector<Pattern> patterns = all_patterns();
  const auto pattern = std::ranges::find(patterns, name, &Pattern::name);
  if (pattern == patterns.end()) {
    throw core::invalid("there is no pattern \"{}\"; there are {}", name,
                        core::join(pattern_names(), ", "));
  }
  return draw_case(reference, fmt::format("{}, seed {}", name, seed), false, pattern->draw);
}

}  // namespace tenon::conform
