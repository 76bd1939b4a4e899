// Branches and loops. A block reads and writes the variables around it.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/body.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// What blocks do with variables.
struct Usage {
  explicit Usage(const std::vector<Block>& blocks) {
    for (const Block& block : blocks) {
      note(block, {});
    }
  }

  /// `fresh` are those that are sure to have been written by now.
  void note(const Block& block, NameSet fresh) {
    for (const Operation& operation : block.operations) {
      const bool keeps_old = !operation.blocks.empty() || operation.type == "write_to_array";
      for (const auto& [slot, names] : operation.inputs) {
        note_reads(names, fresh);
      }
      for (const Block& inner : operation.blocks) {
        note(inner, fresh);
      }
      for (const auto& [slot, names] : operation.outputs) {
        // BatchNorm names its statistics as outputs, but does not write them.
        if (!slot.ends_with("Out") || slot == "Out") {
          note_reads(keeps_old ? names : Names(), fresh);
          written.insert(names.begin(), names.end());
          fresh.insert(names.begin(), names.end());
        }
      }
    }
  }

  void note_reads(const Names& names, const NameSet& fresh) {
    for (const std::string& name : names) {
      if (!fresh.contains(name)) {
        read.insert(name);
      }
    }
  }

  NameSet read;  ///< Before they are written.
  NameSet written;
};

/// The variables that the operator's blocks write and that outlive them.
Names results_of(Call& call, const Usage& usage) {
  const Names& listed = call.operation().output("Out");
  Names results;
  for (const std::string& name : usage.written) {
    if (call.scope().has(name) || std::ranges::count(listed, name) != 0) {
      results.push_back(name);
    }
  }
  return results;
}

void lower_in_place(Call& call, const Block& block, const Names& results) {
  Scope inner(call.scope().frame(), call.builder(), &call.scope());
  inner.lower(block);
  for (const std::string& name : results) {
    if (const Item* item = inner.written(name)) {
      call.scope().define(name, *item);
    }
  }
}

/// Gives `inner` those of `names` that exist outside, unless it has them already.
void capture(Call& call, const NameSet& names, Body& body, Scope& inner) {
  for (const std::string& name : names) {
    if (inner.written(name) != nullptr || !call.scope().has(name)) {
      continue;
    }
    Item item = call.scope().find(name);
    item.tensor = body.pass(item.tensor);
    for (size_t i = 0; item.array && i < item.array->size(); ++i) {
      (*item.array)[i] = body.pass((*item.array)[i]);
    }
    inner.define(name, std::move(item));
  }
}

/// Stands for a variable that has not been written. It has the type and fixed extents of `model`.
Var placeholder(Builder& builder, Var model) {
  Extents extents = fixed_extents(model.shape());
  std::ranges::replace(extents, -1, 0);
  return number_of(builder, 0, model.dtype()).expand(to_shape(extents));
}

/// Paddle does not tell a scalar from a list of one.
bool is_alike(Var a, Var b) {
  return a.dtype() == b.dtype() && (a.rank() == b.rank() || (a.count() == 1 && b.count() == 1));
}

/// `outputs` are each body's. Where only one of a pair is present, the other is not to be used.
Vars join_branches(Var condition, std::array<Body, 2>& bodies, std::array<Vars, 2> outputs) {
  for (size_t i = 0; i < outputs[0].size(); ++i) {
    Var& first = outputs[0][i];
    Var& second = outputs[1][i];
    first = first ? first : placeholder(bodies[0].builder(), second);
    second = second ? second : placeholder(bodies[1].builder(), first);
    if (is_alike(first, second)) {
      first = first.with_rank(second.rank());
      second = second.with_rank(first.rank());
    }
  }
  Vars inputs = bodies[0].passed();
  inputs.insert(inputs.begin(), condition);
  Builder& builder = condition.builder();
  return vars_of(builder, builder.add_if(ids_of(inputs), std::move(bodies[0]).finish(outputs[0]),
                                         std::move(bodies[1]).finish(outputs[1])));
}

Var tensor_in(const Scope& scope, const std::string& name) {
  const Item* item = scope.written(name);
  if (item != nullptr && item->array) {
    throw NeedsSizes("whether a tensor array is written is not known before the run");
  }
  return item != nullptr ? item->tensor : Var();
}

/// ProgramDesc's has one block, and PIR's `if` a second for when the condition is false.
Results conditional_block(Call& call) {
  call.allow({"Input", "skip_eager_deletion_vars"});
  const std::vector<Block>& blocks = call.operation().blocks;
  if (!call.flag("is_scalar_condition", true)) {
    throw unsupported("the attribute \"is_scalar_condition\" is false, which is not implemented");
  }
  const Var condition = call.input("Cond").scalar().cast(DType::Bool);
  Usage usage(blocks);
  const Names results = results_of(call, usage);
  if (const std::optional<double> known = known_number(condition)) {
    if (const size_t taken = *known != 0 ? 0 : 1; taken < blocks.size()) {
      lower_in_place(call, blocks[taken], results);
    }
    return {};
  }
  usage.read.insert(results.begin(), results.end());
  std::array bodies{Body(call.builder()), Body(call.builder())};
  std::array<Vars, 2> outputs;
  for (size_t i = 0; i < 2; ++i) {
    Scope inner(call.scope().frame(), bodies[i].builder());
    capture(call, usage.read, bodies[i], inner);
    if (i < blocks.size()) {
      inner.lower(blocks[i]);
    }
    for (const std::string& name : results) {
      outputs[i].push_back(tensor_in(inner, name));
    }
  }
  const Vars joined = join_branches(condition, bodies, std::move(outputs));
  for (size_t i = 0; i < results.size(); ++i) {
    call.scope().define(results[i], joined[i]);
  }
  return {};
}

/// The input that Mask numbers. If that is known, the others may never have been written.
Results select_input(Call& call) {
  call.allow({"X"});
  const Names& names = call.operation().input("X");
  const Var mask = call.input("Mask").scalar();
  if (names.size() != 2) {
    throw unsupported("it has {} inputs, but only a choice of two is implemented", names.size());
  }
  if (const std::optional<double> known = known_number(mask)) {
    return call.scope().find(names[*known != 0 ? 1 : 0]);
  }
  const std::vector<Item> items = call.items("X");
  if (items[0].array || items[1].array) {
    throw NeedsSizes("which tensor array is chosen is not known before the run");
  }
  if (items[0].tensor.shape() == items[1].tensor.shape()) {
    return where(mask.cast(DType::Bool), items[1].tensor, items[0].tensor);
  }
  std::array bodies{Body(call.builder()), Body(call.builder())};
  std::array<Vars, 2> outputs;
  for (size_t i = 0; i < 2; ++i) {
    const Vars passed{bodies[i].pass(items[1].tensor), bodies[i].pass(items[0].tensor)};
    outputs[i] = {passed[i]};
  }
  return join_branches(mask.cast(DType::Bool), bodies, std::move(outputs));
}

void keep_loop(Call& call, const Usage& usage, const Names& carried) {
  const Var condition = call.input("Condition").scalar();
  Vars initial;
  for (const std::string& name : carried) {
    const Item before = call.scope().has(name) ? call.scope().find(name) : condition;
    if (before.array) {
      throw NeedsSizes("it writes a tensor array");
    }
    initial.push_back(before.tensor);
  }
  bool is_retyped = false;
  const auto step = [&](Body& body, const Vars& own) {
    Scope inner(call.scope().frame(), body.builder());
    for (size_t i = 0; i < carried.size(); ++i) {
      inner.define(carried[i], own[2 + i]);
    }
    capture(call, usage.read, body, inner);
    inner.lower(call.operation().blocks.front());
    Vars next{inner.find(call.operation().input("Condition").front()).as_tensor()};
    for (size_t i = 0; i < carried.size(); ++i) {
      Var value = tensor_in(inner, carried[i]);
      // A variable that the body writes before it reads may begin as anything, or not at all.
      if (!is_alike(value, initial[i]) && !usage.read.contains(carried[i])) {
        initial[i] = placeholder(call.builder(), value);
        is_retyped = true;
      } else if (!is_alike(value, initial[i])) {
        throw NeedsSizes(fmt::format("\"{}\" changes its rank or type in the loop", carried[i]));
      }
      value = is_alike(value, own[2 + i]) ? value : own[2 + i];
      next.push_back(value.rank() == own[2 + i].rank() ? value : value.reshape(own[2 + i].shape()));
    }
    return next;
  };
  Vars last = build_loop(call.builder(), {}, condition, Vars(initial), step);
  if (is_retyped) {
    last = build_loop(call.builder(), {}, condition, Vars(initial), step);
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    call.scope().define(carried[i], last[i]);
  }
}

/// It stays a loop if it can. One that fills a tensor array is written out.
Results loop(Call& call) {
  call.allow({"X", "skip_eager_deletion_vars"});
  if (call.operation().blocks.empty()) {
    throw invalid("it has no block");
  }
  Usage usage(call.operation().blocks);
  const Names carried = results_of(call, usage);
  const auto condition = [&] { return call.input("Condition").integer(); };
  if (known_number(call.input("Condition")) == 0.0) {
    return {};
  }
  usage.read.insert(call.operation().input("Condition").front());
  try {
    keep_loop(call, usage, carried);
  } catch (const NeedsSizes& need) {
    const std::string role = fmt::format("{}, and the number of iterations", need.what());
    while (fixed(condition(), role) != 0) {
      lower_in_place(call, call.operation().blocks.front(), carried);
    }
  }
  return {};
}

constexpr auto kControlRules = std::to_array<Rule>({
    {"conditional_block conditional_block_infer", conditional_block},
    {"select_input", select_input},
    {"while", loop},
});

}  // namespace

Rules control_rules() {
  return kControlRules;
}

}  // namespace tenon::core::paddle
