#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/host.hpp>
#include <tenon/sdk/program.hpp>

namespace tenon::sdk {

/// Turns a partition into a Program, and has the host plan the memory of its inner values.
///
/// For each step, in the order in which they run: name what it touches with read, write and
/// scratch, then call add. A value that no step names (one fused away) takes no memory.
class StepBuilder {
 public:
  using Run = std::function<void(const Frame&)>;

  StepBuilder(Host host, Graph graph)
      : host_(host), graph_(graph), storage_(1), slot_of_value_(graph.value_count()) {
    for (uint64_t i = 0; i < graph.inputs().size(); ++i) {
      slot_of_value_[graph.inputs()[i]] = create({Location::Kind::Input, i, nullptr}, 0);
    }
  }

  const Host& host() const { return host_; }
  const Graph& graph() const { return graph_; }

  Slot read(const Value& value) {
    const Slot slot = slot_of(value);
    storage_[slot.index].lifetime.last = step_index();
    return slot;
  }

  /// Like read, for a step that takes the bytes at any address.
  Slot read_unaligned(const Value& value) {
    return value.is_constant()
               ? create({Location::Kind::Fixed, 0, host_.fetch(value, TENON_FETCH_UNALIGNED)}, 0)
               : read(value);
  }

  /// A null slot if the node lacks that input.
  Slot read_optional(const Node& node, size_t input) {
    return node.has_input(input) ? read(node.input(input)) : Slot{};
  }

  /// Several steps may each write a part of one value.
  Slot write(const Value& value) {
    Slot& slot = slot_of_value_[value.index()];
    if (slot.index == 0) {
      slot = scratch(value.bytes());
    }
    return read(value);
  }

  /// Like write, for a step that stays right if `value` has the same address as `operand`. It gets
  /// that address if no later step needs the operand. The caller checks, with share_bytes, that the
  /// step does not also read the operand in another role.
  Slot write_over(const Value& value, const Value& operand) {
    const Slot reused = read(operand);
    const Slot slot = write(value);
    storage_[slot.index].may_reuse = reused;
    return slot;
  }

  /// Bytes that last for this step, aligned to TENON_ALIGNMENT.
  Slot scratch(size_t bytes) { return create({Location::Kind::Workspace, 0, nullptr}, bytes); }

  /// Makes a node's result another name for the bytes of its first input, with no step.
  void alias(const Node& node) {
    slot_of_value_[node.output().index()] = slot_of(node.input(0));
    aliases_.push_back(node);
  }

  /// Whether two values that exist by now are the same bytes.
  bool share_bytes(const Value& a, const Value& b) {
    // Naming a constant's slot would have the host keep its bytes.
    const auto is_unnamed = [&](const Value& value) {
      return value.is_constant() && slot_of_value_[value.index()].index == 0;
    };
    return is_unnamed(a) || is_unnamed(b) ? a == b : slot_of(a).index == slot_of(b).index;
  }

  /// Ends a step that does the work of `nodes`, the main one first.
  void add(std::string kernel, DType precision, std::span<const Node> nodes, Run run) {
    Step step{std::move(kernel), precision, {}, std::string(nodes.front().name()), std::move(run)};
    for (const Node& node : nodes) {
      step.nodes.push_back(node.index());
    }
    steps_.push_back(std::move(step));
  }

  void add(std::string kernel, DType precision, const Node& node, Run run) {
    add(std::move(kernel), precision, {&node, 1}, std::move(run));
  }

  Program finish() && {
    for (uint64_t i = 0; i < graph_.outputs().size(); ++i) {
      bind_output(i);
    }
    Program program;
    program.workspace_bytes = plan_workspace();
    for (const Storage& storage : storage_) {
      program.locations_.push_back(storage.location);
    }
    program.steps = std::move(steps_);
    return program;
  }

 private:
  using Location = detail::Location;

  struct Storage {
    Location location;
    tenon_lifetime lifetime{};
    Slot may_reuse;
  };

  uint32_t step_index() const { return static_cast<uint32_t>(steps_.size()); }

  Slot create(const Location& location, uint64_t bytes) {
    storage_.push_back({location, {bytes, step_index(), step_index()}, {}});
    return {static_cast<uint32_t>(storage_.size() - 1)};
  }

  Slot slot_of(const Value& value) {
    Slot& slot = slot_of_value_[value.index()];
    if (slot.index == 0) {
      if (!value.is_constant() && value.count() != 0) {
        throw Error(TENON_FAILED, "no step has written \"" + std::string(value.name()) + "\"");
      }
      slot = create({Location::Kind::Fixed, 0, host_.fetch(value)}, 0);
    }
    return slot;
  }

  /// Has the output's producer write straight into it. An alias of bytes that are already spoken
  /// for (an input, a constant or another output) is copied.
  void bind_output(uint64_t position) {
    const Value value = graph_.value(graph_.outputs()[position]);
    if (value.count() == 0) {
      return;
    }
    const Location output{Location::Kind::Output, position, nullptr};
    const Slot source = slot_of(value);
    if (storage_[source.index].location.kind == Location::Kind::Workspace) {
      storage_[source.index].location = output;
      return;
    }
    auto node = std::ranges::find_if(aliases_, [&](const Node& n) { return n.output() == value; });
    if (node == aliases_.end()) {
      // This value is no alias itself: an alias of it, listed before it, took its bytes.
      node = std::ranges::find_if(aliases_, [&](const Node& n) { return n.input(0) == value; });
    }
    const Slot target = create(output, 0);
    add("copy", value.dtype(), *node, [source, target, bytes = value.bytes()](const Frame& frame) {
      std::memcpy(frame.data<void>(target), frame.data<const void>(source), bytes);
    });
  }

  uint64_t plan_workspace() {
    constexpr size_t kNone = std::numeric_limits<size_t>::max();
    std::vector<tenon_lifetime> blocks;
    std::vector<size_t> block_of(storage_.size(), kNone);
    for (size_t i = 0; i < storage_.size(); ++i) {
      const Storage& storage = storage_[i];
      if (storage.location.kind != Location::Kind::Workspace) {
        continue;
      }
      const size_t reused = block_of[storage.may_reuse.index];
      if (reused != kNone && blocks[reused].last == storage.lifetime.first &&
          blocks[reused].bytes == storage.lifetime.bytes) {
        blocks[reused].last = storage.lifetime.last;
        block_of[i] = reused;
      } else {
        block_of[i] = blocks.size();
        blocks.push_back(storage.lifetime);
      }
    }
    std::vector<uint64_t> offsets(blocks.size());
    const uint64_t total = host_.plan_memory(blocks, offsets);
    for (size_t i = 0; i < storage_.size(); ++i) {
      if (block_of[i] != kNone) {
        storage_[i].location.position = offsets[block_of[i]];
      }
    }
    return total;
  }

  Host host_;
  Graph graph_;
  std::vector<Storage> storage_;  ///< By slot. The first is the null slot.
  std::vector<Slot> slot_of_value_;
  std::vector<Node> aliases_;
  std::vector<Step> steps_;
};

}  // namespace tenon::sdk
