#include "formats/body.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// Frees each extent of a carried value that the body does not keep. False if there was none.
bool free_changing_extents(std::vector<Extents>& carried, const Vars& results) {
  bool has_changed = false;
  for (size_t i = 0; i < carried.size(); ++i) {
    const Extents after = fixed_extents(results[i + 1].shape());
    for (size_t axis = 0; axis < std::min(after.size(), carried[i].size()); ++axis) {
      if (carried[i][axis] >= 0 && carried[i][axis] != after[axis]) {
        carried[i][axis] = -1;
        has_changed = true;
      }
    }
  }
  return has_changed;
}

}  // namespace

Body::Body(const Builder& outer) : builder_(outer.evaluator()) {
  builder_.set_node_name(outer.node_name());
}

Var Body::pass(Var outer) {
  if (!outer) {
    return {};
  }
  const Value& value = outer.builder().graph().values[outer.id()];
  if (value.constant) {
    return {builder_, builder_.constant(*value.constant)};
  }
  passed_.push_back(outer);
  const Extents extents = fixed_extents(value.shape);
  const Var inner(builder_, builder_.input(value.name, value.dtype, extents));

  // The constant entries of a shape stay constant, so that the body's own shapes do.
  std::optional<Dims> entries = outer.builder().known_integers(outer.id());
  if (!entries || std::ranges::none_of(*entries, &Dim::is_constant)) {
    return inner;
  }
  const Dims read = inner.integers();
  for (size_t i = 0; i < read.size(); ++i) {
    (*entries)[i] = (*entries)[i].is_constant() ? (*entries)[i] : read[i];
  }
  return {builder_, builder_.sizes(std::move(*entries), extents, value.dtype)};
}

Graph Body::finish(const Vars& outputs) && {
  for (const Var output : outputs) {
    builder_.output(output.id());
  }
  return std::move(builder_).finish();
}

Var fail_if(const Dim& condition, Var value, std::string_view message) {
  if (condition == 0) {
    return value;
  }
  Graph failing;
  failing.failure = message;
  Builder& builder = value.builder();
  Body passing(builder);
  const Var inner = passing.pass(value);
  std::vector<ValueId> inputs = ids_of(passing.passed());
  inputs.insert(inputs.begin(), builder.sizes({condition}, {}, DType::Bool));
  const std::vector<ValueId> results =
      builder.add_if(std::move(inputs), std::move(failing), std::move(passing).finish({inner}));
  return Var(builder, results.front()).reshape(value.shape());
}

Vars build_loop(Builder& builder, Var trips, Var condition, const Vars& initial,
                const LoopStep& step) {
  std::vector<Extents> extents;
  for (const Var value : initial) {
    extents.push_back(fixed_extents(value.shape()));
  }
  while (true) {
    Body body(builder);
    Builder& inner = body.builder();
    Vars own = vars_of(inner, {inner.input("iteration", DType::Int64, {}),
                               inner.input("condition", DType::Bool, {})});
    for (size_t i = 0; i < initial.size(); ++i) {
      own.emplace_back(inner,
                       inner.input(fmt::format("carried {}", i), initial[i].dtype(), extents[i]));
    }
    const Vars results = step(body, own);
    if (results.size() <= initial.size()) {
      throw invalid("its body has too few outputs for {} carried values", initial.size());
    }
    if (free_changing_extents(extents, results)) {
      continue;
    }
    Vars inputs{trips, condition};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    inputs.insert(inputs.end(), body.passed().begin(), body.passed().end());
    return vars_of(
        builder, builder.add_loop(ids_of(inputs), initial.size(), std::move(body).finish(results)));
  }
}

Vars count_loop(Builder& builder, const Dim& trips, const Vars& initial, const LoopStep& step) {
  Vars results = build_loop(builder, {builder, builder.sizes({trips}, {})}, {}, initial, step);
  for (size_t i = initial.size(); i < results.size(); ++i) {
    results[i] = results[i].unmerge(0, {trips});
  }
  return results;
}

}  // namespace tenon::core
