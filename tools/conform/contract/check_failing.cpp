// Calls that cannot succeed, and what is left after them.
#include <algorithm>
#include <cstring>
#include <deque>
#include <span>

#include "checks.hpp"

namespace tenon::conform::contract {
namespace {

/// Each of the first few occasions, and then ever fewer.
int64_t next_occasion(int64_t occasion) {
  return occasion + 1 + occasion / 6;
}

void ask_for_absurd_buffers(const Opened& backend) {
  for (const uint64_t bytes : {uint64_t{1} << 60U, UINT64_MAX}) {
    try {
      backend.create_buffer(bytes);
    } catch (const Fault& found) {
      if (found.status() == TENON_OK || found.status() == TENON_DEVICE_LOST) {
        throw found.within(fmt::format("for a buffer of {} bytes", bytes));
      }
      continue;
    }
    throw fault("ignored-failure", "create_buffer claims to have made {} bytes", bytes);
  }
}

/// The number of an input of the graph that a node reads as indices into elements.
std::optional<size_t> find_indices(const tenon_graph& graph) {
  const std::span inputs(graph.inputs, graph.input_count);
  for (const tenon_node* node : nodes_of(graph)) {
    const Op op{node->op};
    if (op != Op::Gather && op != Op::GatherElements && op != Op::GatherND &&
        op != Op::ScatterElements && op != Op::ScatterND) {
      continue;
    }
    const auto has_elements = [&](uint32_t value) { return bytes_of(*graph.values[value]) != 0; };
    const auto found = std::ranges::find(inputs, node->inputs[1]);
    if (found != inputs.end() && has_elements(node->outputs[0]) &&
        std::all_of(node->inputs, node->inputs + node->input_count, has_elements)) {
      return found - inputs.begin();
    }
  }
  return std::nullopt;
}

/// Returns the results of a run on the same runner afterwards.
Operands run_out_of_range(const Program& program, const Operands& inputs, size_t input) {
  const tenon_graph& graph = program.partition().graph;
  const tenon_value& value = *graph.values[graph.inputs[input]];
  const size_t width = size_of(DType{value.dtype});
  const std::shared_ptr<tenon_runner> runner = program.create_runner();
  // The last is in range if it is cut to 32 bits.
  for (const int64_t index : {int64_t{1} << 24, -(int64_t{1} << 24), int64_t{1} << 32}) {
    if (width < sizeof index && index > INT32_MAX) {
      continue;
    }
    Operands spoilt = inputs;
    std::memcpy(&spoilt[input][spoilt[input].size() - width], &index, width);
    if (succeeds_unless(TENON_INVALID, [&] { Launch(program, runner, spoilt).run({}); })) {
      throw fault("accepted-invalid", "run succeeds though the last index in {} is {}",
                  label_of(value), index);
    }
  }
  return Launch(program, runner, inputs).run({});
}

}  // namespace

void check_allocation(Trial& trial) {
  const Opened& backend = trial.setup().shared();
  if (backend.has_buffers()) {
    ask_for_absurd_buffers(backend);
  }
  bool has_struck = true;
  int64_t occasion = 0;
  for (; has_struck; occasion = next_occasion(occasion)) {
    has_struck = false;
    std::deque<Countdown> countdowns;
    Treatment treatment =
        trial.treatment(fmt::format("when call {} of pack or plan_memory fails", occasion + 1));
    treatment.compile = [&](Partition partition, const Partition* /*earlier*/) {
      Conditions short_of_memory = treatment.conditions;
      Countdown& allocations = countdowns.emplace_back(occasion);
      short_of_memory.allocations = &allocations;
      try {
        // A plugin may get by without what it asked for.
        auto program = std::make_unique<Program>(backend, partition, short_of_memory);
        has_struck = has_struck || allocations.has_struck();
        return program;
      } catch (const Fault& found) {
        if (found.status() == TENON_OK || found.status() == TENON_DEVICE_LOST ||
            !allocations.has_struck()) {
          throw;
        }
      }
      has_struck = true;
      return std::make_unique<Program>(backend, partition, treatment.conditions);
    };
    trial.undergo(treatment);
  }
  if (occasion == next_occasion(0) && !backend.has_buffers()) {
    throw Declined("it asks the host for no memory in this case");
  }
}

void check_cancel(Trial& trial) {
  std::deque<Countdown> countdowns;
  bool has_struck = false;
  Treatment treatment = trial.treatment("cancelled");
  // Cancels ever later, until `attempt` ends before that.
  const auto cancel_in_turn = [&](const auto& attempt) {
    for (int64_t poll = 0;; poll = 2 * poll + 1) {
      Conditions conditions = treatment.conditions;
      conditions.polls = &countdowns.emplace_back(poll);
      const bool has_ended = succeeds_unless(TENON_CANCELLED, [&] { attempt(conditions); });
      if (!conditions.polls->has_struck()) {
        if (!has_ended) {
          throw fault("failed-call", "a call returned TENON_CANCELLED, but was not cancelled");
        }
        return;
      }
      has_struck = true;
    }
  };
  treatment.compile = [&](Partition partition, const Partition* /*earlier*/) {
    std::unique_ptr<Program> program;
    cancel_in_turn([&](const Conditions& conditions) {
      // The earliest that it claims is whole is the one to try.
      auto made = std::make_unique<Program>(*treatment.backend, partition, conditions);
      program = program ? std::move(program) : std::move(made);
    });
    return program;
  };
  treatment.run = [&](const Program& program, const Operands& inputs) {
    Launch launch(program, program.create_runner(), inputs);
    Operands whole = launch.run({});
    cancel_in_turn([&](const Conditions& conditions) {
      if (const auto differs = difference(program, whole, launch.run(conditions))) {
        const bool was_cancelled = conditions.polls->has_struck();
        throw fault("ignored-failure", "a run {} returned TENON_OK with other results: {}",
                    was_cancelled ? "that was cancelled" : "after a cancelled one", *differs);
      }
    });
    return whole;
  };
  trial.undergo(treatment);
  if (!has_struck) {
    throw Declined("it never asks whether it has been cancelled");
  }
}

void check_indices(Trial& trial) {
  bool has_indices = false;
  Treatment treatment = trial.treatment("with an index out of range");
  treatment.run = [&](const Program& program, const Operands& inputs) {
    const std::optional<size_t> input = find_indices(program.partition().graph);
    has_indices = has_indices || input;
    return input ? run_out_of_range(program, inputs, *input)
                 : run_twice(program, inputs, treatment.conditions);
  };
  trial.undergo(treatment);
  if (!has_indices) {
    throw Declined("it takes no node of this case whose indices are an input");
  }
}

}  // namespace tenon::conform::contract
