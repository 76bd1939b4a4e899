#include "schedule/precompile.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace tenon::core {
namespace {

/// Each is absent where only a run can tell.
using Sizes = std::vector<std::optional<Extents>>;

Sizes pick(const Sizes& known, std::span<const ValueId> values) {
  Sizes picked;
  for (const ValueId value : values) {
    picked.push_back(value == kNoValue ? std::nullopt : known[value]);
  }
  return picked;
}

std::optional<PlanKey> key_for(const Stage& stage, const Graph& graph, const Sizes& known) {
  PlanKey key{{}, std::vector<int64_t>(graph.symbols.size())};
  for (const std::optional<Extents>& input : pick(known, stage.inputs)) {
    if (!input) {
      return std::nullopt;
    }
    key.inputs.push_back(*input);
  }
  for (const SymbolId id : stage.symbols) {
    const Symbol& symbol = graph.symbols[id];
    if (symbol.kind != Symbol::Kind::Extent || !known[symbol.value]) {
      return std::nullopt;
    }
    key.symbols[id] = (*known[symbol.value])[static_cast<size_t>(symbol.index)];
  }
  return key;
}

class Precompiler {
 public:
  explicit Precompiler(CallContext call) : call_(call) {}

  const Precompiled& outcome() const { return outcome_; }

  /// Returns the sizes of the function's outputs.
  Sizes plan(const Function& function, const Sizes& inputs) {
    const Graph& graph = *function.graph;
    Sizes known(graph.values.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      known[graph.inputs[i]] = inputs[i];
    }
    for (ValueId id = 0; id < graph.values.size(); ++id) {
      if (is_constant(graph.values[id].shape)) {
        known[id] = to_extents(graph.values[id].shape);
      }
    }
    for (const Stage& stage : function.stages) {
      const Sizes results = stage.planner ? plan_nodes(stage, key_for(stage, graph, known))
                            : stage.control->op == Op::If
                                ? plan_if(stage, pick(known, stage.inputs))
                                : plan_loop(stage, pick(known, stage.inputs));
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i]) {
          known[stage.outputs[i]] = results[i];
        }
      }
    }
    return pick(known, graph.outputs);
  }

 private:
  Sizes plan_nodes(const Stage& stage, const std::optional<PlanKey>& key) {
    Sizes results;
    if (!key) {
      ++outcome_.stages_left;
      return results;
    }
    const std::shared_ptr<const Plan> made = stage.planner->plan_for(*key, call_, nullptr);
    outcome_.failure = outcome_.failure ? outcome_.failure : made->failure;
    for (const ValueId output : made->bound->graph().outputs) {
      results.emplace_back(made->bound->extents(output));
    }
    return results;
  }

  /// Empty for a body that is invalid for these sizes, which a run need not enter.
  Sizes plan_body(const Function& body, const Sizes& arguments) {
    try {
      return body.graph->failure.empty() ? plan(body, arguments) : Sizes();
    } catch (const Error& error) {
      if (error.status() != TENON_INVALID) {
        throw;
      }
      return {};
    }
  }

  Sizes plan_if(const Stage& stage, Sizes arguments) {
    arguments.erase(arguments.begin());
    Sizes results = plan_body(stage.bodies[0], arguments);
    const Sizes others = plan_body(stage.bodies[1], arguments);
    for (size_t i = 0; i < std::min(results.size(), others.size()); ++i) {
      if (results[i] != others[i]) {
        results[i].reset();
      }
    }
    return results.empty() ? others : results;
  }

  /// For the first iteration. A carried value that keeps its size through it keeps it to the end.
  Sizes plan_loop(const Stage& stage, Sizes arguments) {
    arguments[0] = arguments[1] = Extents();
    const Sizes outputs = plan_body(stage.bodies[0], arguments);
    const int64_t carried = stage.control->integer("carried").constant();
    const Sizes before(arguments.begin() + 2, arguments.begin() + 2 + carried);
    const bool is_steady =
        !outputs.empty() && std::equal(before.begin(), before.end(), outputs.begin() + 1);
    return is_steady ? before : Sizes();
  }

  CallContext call_;
  Precompiled outcome_;
};

}  // namespace

Precompiled precompile(const Function& function, std::span<const Extents> inputs,
                       CallContext call) {
  Precompiler precompiler(call);
  precompiler.plan(function, Sizes(inputs.begin(), inputs.end()));
  return precompiler.outcome();
}

}  // namespace tenon::core
