#include "builder.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

namespace tenon::gpu {

Builder::Builder(sdk::Host host, sdk::Graph graph, const Traits& traits, bool permits_half)
    : host_(host),
      graph_(graph),
      traits_(traits),
      permits_half_(permits_half),
      is_pinned_(graph.value_count()),
      is_stored_in_full_(graph.value_count()),
      slot_of_value_(graph.value_count()) {
  program_.storage.emplace_back();
  for (const uint32_t index : graph.inputs()) {
    const sdk::Value value = graph.value(index);
    slot_of_value_[index] = create(Storage::Kind::Input, value.dtype(), value.count());
    program_.storage.back().position = program_.input_bytes.size();
    program_.input_bytes.push_back(value.bytes());
  }
  find_full_precision_values();
}

void Builder::find_full_precision_values() {
  std::vector<bool> is_computed(graph_.value_count());
  for (uint32_t i = 0; i < graph_.node_count(); ++i) {
    const sdk::Node node = graph_.node(i);
    // Exporters of mixed precision put such Casts round the nodes that overflow.
    bool is_pinned = node.op() == Op::Cast && is_float(node.input(0).dtype()) &&
                     is_computed[node.input(0).index()];
    node.for_each_value(
        [&](const sdk::Value& value) { is_pinned = is_pinned || is_pinned_[value.index()]; });
    is_pinned_[node.output().index()] = is_pinned && node.output().dtype() == DType::Float32;
    is_computed[node.output().index()] = true;
  }
  for (const uint32_t index : graph_.outputs()) {
    is_stored_in_full_[index] = true;
  }
  for (uint32_t i = graph_.node_count(); i-- > 0;) {
    const sdk::Node node = graph_.node(i);
    const Op op = node.op();
    const bool moves = op == Op::Reshape || op == Op::Transpose || op == Op::Slice ||
                       op == Op::Expand || op == Op::Concat || op == Op::Gather;
    // These tell tiny numbers apart, which float16 makes 0.
    const bool magnifies = op == Op::Log || op == Op::Sqrt || op == Op::Pow;
    for (size_t input = 0; input < node.input_count(); ++input) {
      if (magnifies || (op == Op::Div && input == 1) ||
          (moves && is_stored_in_full_[node.output().index()])) {
        is_stored_in_full_[node.input(input).index()] = true;
      }
    }
  }
}

bool Builder::permits_half(const sdk::Value& value) const {
  return permits_half_ && !is_pinned_[value.index()];
}

Slot Builder::create(Storage::Kind kind, DType dtype, int64_t count) {
  const uint64_t bytes = count * size_of(dtype);
  program_.storage.push_back({bytes == 0 ? Storage::Kind::Absent : kind, bytes});
  return {static_cast<uint32_t>(program_.storage.size() - 1), dtype, count};
}

Slot Builder::read(const sdk::Value& value) {
  Slot& slot = slot_of_value_[value.index()];
  if (slot) {
    return slot;
  }
  if (!value.is_constant() && value.count() != 0) {
    throw Error(TENON_FAILED, "no step has written \"" + std::string(value.name()) + "\"");
  }
  slot = pack({&value, 1}, "as it is", value.dtype(), value.count(),
              [&](void* bytes) { std::memcpy(bytes, value.data(), value.bytes()); });
  return slot;
}

Slot Builder::read_optional(const sdk::Node& node, size_t input) {
  return node.has_input(input) ? read(node.input(input)) : Slot{};
}

Slot Builder::write(const sdk::Value& value, bool fits_half) {
  const bool is_narrowed = fits_half && value.dtype() == DType::Float32 && permits_half(value) &&
                           !is_stored_in_full_[value.index()];
  step_rounds_to_half_ = step_rounds_to_half_ || is_narrowed;
  slot_of_value_[value.index()] =
      scratch(is_narrowed ? DType::Float16 : value.dtype(), value.count());
  return slot_of_value_[value.index()];
}

Slot Builder::scratch(DType dtype, int64_t count) {
  return create(Storage::Kind::Workspace, dtype, count);
}

Slot Builder::variable_scratch(DType dtype) {
  variable_scratch_ = scratch(dtype, 1);
  return variable_scratch_;
}

Slot Builder::pack(std::span<const sdk::Value> constants, const std::string& format, DType dtype,
                   int64_t count, const std::function<void(void*)>& fill) {
  const Slot slot = create(Storage::Kind::Constant, dtype, count);
  if (count != 0) {
    Storage& storage = program_.storage.back();
    const tenon_memory memory = host_.pack_on_device(constants, format, storage.bytes, fill);
    storage.buffer = memory.buffer;
    storage.position = memory.offset;
  }
  return slot;
}

void Builder::alias(const sdk::Node& node) {
  slot_of_value_[node.output().index()] = read(node.input(0));
  aliases_.push_back(node);
}

void Builder::add(std::span<const sdk::Node> nodes, std::string name, DType precision,
                  std::vector<Dispatch> dispatches, const std::string& failure) {
  const auto make = [made = std::move(dispatches)] { return Recipe{made}; };
  add_tuned(nodes, {}, {{std::move(name), precision, make}}, 0);
  if (!failure.empty()) {
    program_.steps.back().failure = "node \"" + std::string(nodes[0].name()) + "\": " + failure;
  }
}

void Builder::add_tuned(std::span<const sdk::Node> nodes, std::string problem,
                        std::vector<Candidate> candidates, size_t plainest) {
  Step& step = program_.steps.emplace_back();
  for (const sdk::Node& node : nodes) {
    step.nodes.push_back(node.index());
  }
  step.problem = std::move(problem);
  step.candidates = std::move(candidates);
  if (std::exchange(step_rounds_to_half_, false)) {
    for (Candidate& candidate : step.candidates) {
      candidate.precision = is_float(candidate.precision) ? DType::Float16 : candidate.precision;
    }
  }
  step.plainest = plainest;
  step.variable_scratch = std::exchange(variable_scratch_, {});
}

/// Has the output's producer write straight into it. An alias of bytes that are already spoken for
/// (an input, a constant or another output) is copied.
void Builder::bind_output(uint64_t position) {
  const sdk::Value value = graph_.value(graph_.outputs()[position]);
  program_.output_bytes.push_back(value.bytes());
  if (value.count() == 0) {
    return;
  }
  Slot slot = read(value);
  if (program_.storage[slot.index].kind != Storage::Kind::Workspace ||
      slot.dtype != value.dtype()) {
    auto node = std::ranges::find_if(aliases_, [&](const auto& n) { return n.output() == value; });
    if (node == aliases_.end()) {
      // This value is no alias itself: an alias of it, listed before it, took its bytes.
      node = std::ranges::find_if(aliases_, [&](const auto& n) { return n.input(0) == value; });
    }
    const Slot source = std::exchange(slot, scratch(value.dtype(), value.count()));
    Dispatch copy = Dispatch::per_item({"copy", "copy"}, value.count());
    copy.read(source).write(slot).integer(value.count());
    add({&*node, 1}, "copy", value.dtype(), {copy});
  }
  program_.storage[slot.index].kind = Storage::Kind::Output;
  program_.storage[slot.index].position = position;
}

Program Builder::finish() && {
  for (uint64_t i = 0; i < graph_.outputs().size(); ++i) {
    bind_output(i);
  }
  return std::move(program_);
}

void plan_workspace(Program& program, sdk::Host host, const Traits& traits) {
  constexpr size_t kNone = std::numeric_limits<size_t>::max();
  std::vector<tenon_lifetime> blocks;
  std::vector<size_t> block_of(program.storage.size(), kNone);
  for (uint32_t step = 0; step < program.steps.size(); ++step) {
    for (const Dispatch& dispatch : program.steps[step].dispatches) {
      for (const Argument& argument : dispatch.arguments) {
        const Storage& storage = program.storage[argument.slot.index];
        size_t& block = block_of[argument.slot.index];
        if (storage.kind != Storage::Kind::Workspace) {
          continue;
        }
        if (block == kNone) {
          block = blocks.size();
          // The host aligns to TENON_ALIGNMENT only, so it is given sizes in other units.
          blocks.push_back(
              {static_cast<uint64_t>(divide_up(storage.bytes, traits.alignment)) * TENON_ALIGNMENT,
               step, step});
        }
        blocks[block].last = step;
      }
    }
  }
  std::vector<uint64_t> offsets(blocks.size());
  const auto in_bytes = [&](uint64_t planned) {
    return planned / TENON_ALIGNMENT * traits.alignment;
  };
  program.workspace_bytes = in_bytes(host.plan_memory(blocks, offsets));
  for (size_t i = 0; i < block_of.size(); ++i) {
    if (block_of[i] != kNone) {
      program.storage[i].position = in_bytes(offsets[block_of[i]]);
    } else if (program.storage[i].kind == Storage::Kind::Workspace) {
      program.storage[i] = {};
    }
  }
  if (program.workspace_bytes > traits.max_workspace_bytes) {
    throw Error(TENON_OUT_OF_MEMORY, "the partition needs " +
                                         std::to_string(program.workspace_bytes) +
                                         " bytes, more than the device's largest buffer");
  }
}

}  // namespace tenon::gpu
