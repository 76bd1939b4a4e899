#include "launch.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <tenon/sdk/dtype.hpp>
#include <tenon/sdk/graph.hpp>

#include "graph/tensor.hpp"

namespace tenon::conform::contract {
namespace {

constexpr Poison kFirst;
constexpr Poison kSecond{'\x5A', '\x3C'};

const tenon_value& output_of(const Program& program, size_t index) {
  const tenon_graph& graph = program.partition().graph;
  return *graph.values[graph.outputs[index]];
}

bool draws_anew(const tenon_graph& graph) {
  for (uint32_t i = 0; i < graph.node_count; ++i) {
    if (const sdk::Node node(graph, i); node.op() == Op::Random && node.integer("seed") < 0) {
      return true;
    }
  }
  return false;
}

std::string element_of(const tenon_value& value, const std::string& bytes, size_t index) {
  const DType dtype{value.dtype};
  const core::Tensor tensor(dtype, {}, bytes.data() + index * size_of(dtype), nullptr);
  return is_float(dtype) ? fmt::format("{}", tensor.as_double(0))
                         : std::to_string(tensor.as_integer(0));
}

/// An element that holds each run's poison was written in neither.
void require_written(const Program& program, const Operands& first, const Operands& second) {
  for (size_t output = 0; output < first.size(); ++output) {
    const tenon_value& value = output_of(program, output);
    const size_t width = size_of(DType{value.dtype});
    const std::string in_first(width, kFirst.outputs);
    const std::string in_second(width, kSecond.outputs);
    std::vector<size_t> missed;
    for (size_t at = 0; first[output] != second[output] && at < first[output].size(); at += width) {
      if (first[output].compare(at, width, in_first) == 0 &&
          second[output].compare(at, width, in_second) == 0) {
        missed.push_back(at / width);
      }
    }
    if (!missed.empty()) {
      throw fault("unwritten", "it left {} of the {} elements of output {} ({}) unwritten, from {}",
                  missed.size(), first[output].size() / width, output, label_of(value), missed[0]);
    }
  }
}

}  // namespace

Launch::Launch(const Program& program, std::shared_ptr<tenon_runner> runner, const Operands& inputs,
               Sitings sitings)
    : program_(program), runner_(std::move(runner)) {
  const tenon_graph& graph = program.partition().graph;
  const auto add = [&](std::deque<Region>& regions, const char* role, uint32_t id, Siting siting) {
    const tenon_value& value = *graph.values[id];
    regions.emplace_back(fmt::format("{} {} ({})", role, regions.size(), label_of(value)),
                         bytes_of(value), size_of(DType{value.dtype}), siting);
    memory_.push_back(regions.back().memory());
  };
  for (uint32_t i = 0; i < graph.input_count; ++i) {
    add(inputs_, "input", graph.inputs[i], sitings.inputs);
    inputs_.back().seal(inputs[i]);
  }
  for (const uint32_t id : std::span(graph.outputs, graph.output_count)) {
    add(outputs_, "output", id, sitings.outputs);
  }
  const Opened& backend = program.backend();
  if (!backend.has_buffers() || program.workspace_bytes() != 0) {
    workspace_.emplace(
        "the workspace", program.workspace_bytes(), TENON_ALIGNMENT,
        Siting{backend.has_buffers() ? &backend : nullptr, sitings.outputs.is_flush});
  }
}

Launch::~Launch() {
  if (fence_) {
    const Call call(program_.backend(), "finish");
    program_.backend().table().finish(call.host(), *fence_);
  }
}

Grown<tenon_run> Launch::prepare(const Conditions& conditions, Poison poison) {
  for (Region& output : outputs_) {
    output.poison(poison.outputs);
  }
  Grown<tenon_run> request(conditions.growth);
  request.known.program = program_.handle();
  request.known.runner = runner_.get();
  request.known.inputs = memory_.data();
  request.known.outputs = memory_.data() + inputs_.size();
  if (workspace_) {
    workspace_->poison(poison.workspace);
    request.known.workspace = workspace_->memory();
  }
  return request;
}

void Launch::end_call(Call& call, tenon_status status) const {
  call.finish(status);
  for (const tenon_event& event : call.events()) {
    const size_t steps = program_.step_count().value_or(1);
    if (event.step != TENON_NO_STEP && event.step >= steps) {
      throw fault("bad-report", "it timed step {}, but described {}", event.step, steps);
    }
  }
}

Operands Launch::inspect() const {
  Operands results;
  for (const Region& output : outputs_) {
    results.push_back(output.inspect());
  }
  if (workspace_) {
    workspace_->inspect();
  }
  for (const Region& input : inputs_) {
    input.inspect();
  }
  program_.verify();
  return results;
}

Operands Launch::run(const Conditions& conditions, Poison poison) {
  const Grown<tenon_run> request = prepare(conditions, poison);
  Call call(program_.backend(), "run", conditions);
  const tenon_status status = program_.backend().table().run(call.host(), &request.known);
  Operands results = inspect();
  end_call(call, status);
  return results;
}

void Launch::submit(const Conditions& conditions, Poison poison) {
  const Grown<tenon_run> request = prepare(conditions, poison);
  Call call(program_.backend(), "submit", conditions);
  tenon_fence* fence = nullptr;
  const tenon_status status =
      program_.backend().table().submit(call.host(), &request.known, &fence);
  fence_ = status == TENON_OK ? std::optional(fence) : std::nullopt;
  end_call(call, status);
}

Operands Launch::finish(const Conditions& conditions) {
  Call call(program_.backend(), "finish", conditions);
  end_call(call, program_.backend().table().finish(call.host(), *std::exchange(fence_, {})));
  return inspect();
}

std::optional<std::string> difference(const Program& program, const Operands& a,
                                      const Operands& b) {
  if (a == b || draws_anew(program.partition().graph)) {
    return std::nullopt;
  }
  const size_t output = std::ranges::mismatch(a, b).in1 - a.begin();
  const tenon_value& value = output_of(program, output);
  const size_t byte = std::ranges::mismatch(a[output], b[output]).in1 - a[output].begin();
  const size_t index = byte / size_of(DType{value.dtype});
  return fmt::format("element {} of output {} ({}) is first {} and then {}", index, output,
                     label_of(value), element_of(value, a[output], index),
                     element_of(value, b[output], index));
}

Operands run_twice(const Program& program, const Operands& inputs, const Conditions& conditions,
                   Sitings sitings) {
  const std::shared_ptr<tenon_runner> runner = program.create_runner();
  Launch launch(program, runner, inputs, sitings);
  Operands first = launch.run(conditions, kFirst);

  sitings.inputs.is_flush = sitings.outputs.is_flush = true;
  Conditions profiled = conditions;
  profiled.is_profiled = true;
  const Operands second = Launch(program, runner, inputs, sitings).run(profiled, kSecond);
  require_written(program, first, second);
  const std::optional<std::string> differs = difference(program, first, second);
  if (!differs && conditions.order != Order::Plain) {
    if (const auto in_order = difference(program, first, launch.run({}))) {
      throw fault("unrepeatable", "the bits depend on the order of parallel_for: {}", *in_order);
    }
  }
  if (!differs) {
    return first;
  }

  // Change one thing at a time to find what the result depends on.
  const auto changes_with = [&](Poison poison) { return launch.run(conditions, poison) != first; };
  if (changes_with(kFirst) || changes_with(kFirst)) {
    throw fault("unrepeatable", "the same run gives other bits when it is repeated: {}", *differs);
  }
  if (changes_with({kFirst.outputs, kSecond.workspace})) {
    throw fault("stale-memory", "the result depends on what the workspace held: {}", *differs);
  }
  if (changes_with({kSecond.outputs, kFirst.workspace})) {
    throw fault("stale-memory", "the result depends on what the outputs held: {}", *differs);
  }
  throw fault("unrepeatable", "a run at other addresses, and profiled, gives other bits: {}",
              *differs);
}

}  // namespace tenon::conform::contract
