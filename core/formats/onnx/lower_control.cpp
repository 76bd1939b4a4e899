// If, Loop and Scan.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/body.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/onnx/subgraph.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

constexpr int64_t kTensor = -1;
constexpr int64_t kNothing = -2;

Vars tensors_of(const Items& items) {
  Vars tensors;
  for (const Item& item : items) {
    tensors.push_back(item.as_tensor());
  }
  return tensors;
}

/// The value of a count or a condition, if it is a constant.
std::optional<int64_t> constant_value(Var scalar) {
  const std::optional<Tensor> known = scalar.builder().constant_of(scalar.id());
  return known && known->count() == 1 ? std::optional(known->as_integer(0)) : std::nullopt;
}

struct Branch {
  Graph graph;
  Vars passed;
  Extents lengths;  ///< For each ONNX output: a sequence's length, kTensor or kNothing.
};

Branch lower_branch(Call& call, const GraphProto& graph) {
  Branch branch;
  Body body(call.builder());
  try {
    Vars outputs;
    for (const Item& item : lower_in_body(call, body, graph, {})) {
      if (item.is_absent()) {
        branch.lengths.push_back(kNothing);
        continue;
      }
      const Vars parts =
          item.sequence || item.stacked ? item.as_sequence() : Vars{item.as_tensor()};
      outputs.insert(outputs.end(), parts.begin(), parts.end());
      branch.lengths.push_back(item.sequence ? std::ssize(parts) : kTensor);
    }
    branch.passed = body.passed();
    branch.graph = std::move(body).finish(outputs);
  } catch (const Error& error) {
    // Exporters guard code that suits only some sizes with an If, so this need not be a fault.
    if (error.status() != TENON_INVALID) {
      throw;
    }
    branch.graph.failure = error.what();
  }
  return branch;
}

Results branch(Call& call) {
  const Var condition = call.input(0);
  const GraphProto& then_graph = call.graph("then_branch");
  const GraphProto& else_graph = call.graph("else_branch");
  if (const std::optional<int64_t> known = constant_value(condition)) {
    return lower_in_place(call, *known != 0 ? then_graph : else_graph, {});
  }
  Branch if_true = lower_branch(call, then_graph);
  Branch if_false = lower_branch(call, else_graph);
  const Branch& valid = if_true.graph.failure.empty() ? if_true : if_false;
  if (if_false.graph.failure.empty() && if_false.lengths != valid.lengths) {
    throw NeedsSizes("its branches give different numbers of values");
  }
  Vars inputs = valid.passed;
  inputs.insert(inputs.begin(), condition);
  Builder& builder = call.builder();
  const Vars outputs = vars_of(
      builder, builder.add_if(ids_of(inputs), std::move(if_true.graph), std::move(if_false.graph)));

  Items items;
  auto next = outputs.begin();
  for (const int64_t length : valid.lengths) {
    if (length >= 0) {
      items.push_back(Item::of_sequence({next, next + length}));
      next += length;
    } else {
      items.push_back(length == kTensor ? *next++ : Item());
    }
  }
  return items;
}

/// A loop that stays a loop. A sequence that it carries must start empty and gain one element in
/// each iteration, which makes it a scanned value.
Items keep_loop(Call& call, const GraphProto& graph, Var trips, Var condition, Items carried) {
  const auto cannot_carry = [] {
    return NeedsSizes("where its count depends on data, it can only append to an empty sequence");
  };
  Vars initial;
  for (Item& item : carried) {
    if (item.tensor) {
      initial.push_back(item.tensor);
    } else if (!item.as_sequence().empty()) {
      throw cannot_carry();
    }
    item.tail_of = item.tensor ? nullptr : &item;
  }
  const auto step = [&](Body& body, const Vars& own) {
    Items arguments{own[0], own[1]};
    auto next = own.begin() + 2;
    for (const Item& item : carried) {
      arguments.push_back(item.tensor ? *next++ : item);
    }
    const Items outputs = lower_in_body(call, body, graph, arguments);
    Vars results;
    Vars appended;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (i == 0 || i > carried.size() || carried[i - 1].tensor) {
        results.push_back(outputs[i].as_tensor());
      } else if (outputs[i].tail_of == &carried[i - 1] && outputs[i].sequence->size() == 1) {
        appended.push_back(outputs[i].sequence->front());
      } else {
        throw cannot_carry();
      }
    }
    results.insert(results.end(), appended.begin(), appended.end());
    return results;
  };
  Vars results = build_loop(call.builder(), trips, condition, initial, step);
  auto next = results.begin();
  auto next_appended = results.end() - (std::ssize(carried) - std::ssize(initial));
  const auto end_of_scanned = next_appended;
  Items outputs(carried.size());
  for (size_t i = 0; i < carried.size(); ++i) {
    if (!carried[i].tensor) {
      outputs[i].stacked = *next_appended++;
    } else {
      outputs[i].tensor = *next++;
    }
  }
  outputs.insert(outputs.end(), next, end_of_scanned);
  return outputs;
}

/// Writes a loop out, unless its count depends on data.
std::optional<Items> unroll(Call& call, const GraphProto& graph, Var trips, Var condition,
                            Items carried) {
  const auto is_data = [&](Var scalar) {
    return scalar && call.builder().depends_on_data(scalar.integer());
  };
  if (is_data(trips)) {
    return std::nullopt;
  }
  const auto known = [](Var scalar) {
    return fixed(scalar.integer(), "the number of iterations of a loop that must be unrolled");
  };
  Builder& builder = call.builder();
  const int64_t limit = trips ? known(trips) : INT64_MAX;
  const Var yes(builder, builder.scalar(1, DType::Bool));
  std::vector<Vars> scanned(graph.outputs.size() - 1 - carried.size());
  for (int64_t i = 0; i < limit; ++i) {
    if (is_data(condition)) {
      return std::nullopt;
    }
    if (condition && known(condition) == 0) {
      break;
    }
    Items arguments{Var(builder, builder.sizes({i}, {})), yes};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    Items results = lower_in_place(call, graph, arguments);
    condition = condition ? results[0].as_tensor() : condition;
    std::move(results.begin() + 1, results.begin() + 1 + std::ssize(carried), carried.begin());
    for (size_t k = 0; k < scanned.size(); ++k) {
      scanned[k].push_back(results[1 + carried.size() + k].as_tensor());
    }
  }
  for (const Vars& steps : scanned) {
    carried.emplace_back(stack(steps, 0));
  }
  return carried;
}

Results loop(Call& call) {
  const GraphProto& graph = call.graph("body");
  const Var trips = call.optional(0);
  // With neither limit the loop would never end, so the body's condition is heeded.
  const Var condition = trips || call.has(1)
                            ? call.optional(1)
                            : Var(call.builder(), call.builder().scalar(1, DType::Bool));
  Items carried;
  for (size_t i = 2; i < call.input_count(); ++i) {
    carried.push_back(call.item(i));
  }
  if (graph.outputs.size() <= carried.size()) {
    throw invalid("its body has too few outputs for {} carried values", carried.size());
  }
  // Sequences exist only while the graph is built, so a loop over them is better written out.
  if (std::ranges::any_of(carried, [](const Item& item) { return !item.tensor; })) {
    std::optional<Items> unrolled = unroll(call, graph, trips, condition, carried);
    return unrolled ? std::move(*unrolled) : keep_loop(call, graph, trips, condition, carried);
  }
  try {
    return keep_loop(call, graph, trips, condition, carried);
  } catch (const NeedsSizes&) {
    // What the body needs to know may follow from the iteration, such as a place in a sequence.
    std::optional<Items> unrolled =
        trips ? unroll(call, graph, trips, condition, carried) : std::nullopt;
    if (!unrolled) {
      throw;
    }
    return std::move(*unrolled);
  }
}

/// One attribute of Scan that has an entry for each scanned input or output.
Extents scan_list(Call& call, std::string_view name, size_t count) {
  return to_extents(call.integers(name, count, 0));
}

/// Scan-9 on `operands`, which are the states and then the tensors to scan.
Vars scan_once(Call& call, const Vars& operands, std::string_view directions_name) {
  const GraphProto& graph = call.graph("body");
  const auto scanned = static_cast<size_t>(call.positive("num_scan_inputs"));
  if (scanned > operands.size() || graph.outputs.size() < operands.size() - scanned) {
    throw invalid("\"num_scan_inputs\" does not fit its inputs and its body");
  }
  const size_t states = operands.size() - scanned;
  const Extents input_axes = scan_list(call, "scan_input_axes", scanned);
  const Extents input_directions = scan_list(call, directions_name, scanned);
  const Dim length = operands[states].extent(input_axes[0]);
  Vars sequences;
  for (size_t i = 0; i < scanned; ++i) {
    const Var x = operands[states + i].unmerge(input_axes[i], {length});
    sequences.push_back(input_directions[i] != 0 ? x.reversed(input_axes[i]) : x);
  }
  const auto step = [&](Body& body, const Vars& own) {
    Items arguments(own.begin() + 2, own.end());
    for (size_t i = 0; i < scanned; ++i) {
      arguments.emplace_back(body.pass(sequences[i]).gather(input_axes[i], own[0]));
    }
    Vars results = tensors_of(lower_in_body(call, body, graph, arguments));
    results.insert(results.begin(), own[1]);
    return results;
  };
  Vars results =
      count_loop(call.builder(), length, {operands.begin(), operands.begin() + states}, step);

  const Extents output_axes = scan_list(call, "scan_output_axes", results.size() - states);
  const Extents output_directions = scan_list(call, "scan_output_directions", output_axes.size());
  for (size_t i = 0; i < output_axes.size(); ++i) {
    const Var y = results[states + i];
    results[states + i] =
        (output_directions[i] != 0 ? y.reversed(0) : y).move_axis(0, output_axes[i]);
  }
  return results;
}

Results scan(Call& call) {
  if (call.opset() >= 9) {
    return scan_once(call, call.inputs(), "scan_input_directions");
  }
  // In opset 8, every operand has a batch axis in front.
  const Vars operands = call.inputs(1);
  const int64_t batch = fixed(call.input(1).extent(0), "the batch size");
  constexpr int64_t kNodesInAScan = 16;
  call.scope().frame().count_nodes(batch * kNodesInAScan);
  std::vector<Vars> outputs(call.graph("body").outputs.size());
  for (int64_t entry = 0; entry < batch; ++entry) {
    Vars own;
    for (const Var operand : operands) {
      own.push_back(operand.pick(0, entry));
    }
    const Vars results = scan_once(call, own, "directions");
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].push_back(results[i]);
    }
  }
  Vars results;
  for (const Vars& entries : outputs) {
    results.push_back(stack(entries, 0));
  }
  return results;
}

constexpr auto kControlRules = std::to_array<Rule>({
    {"If", branch},
    {"Loop", loop},
    {"Scan", scan},
});

}  // namespace

Rules control_rules() {
  return kControlRules;
}

}  // namespace tenon::core::onnx
