#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "loader/backend.hpp"
#include "schedule/bound_graph.hpp"
#include "schedule/lowering.hpp"
#include "schedule/partitions.hpp"

namespace tenon::core {

/// One way to share a graph out among backends. It holds for any sizes.
struct Placement {
  Lowering lowering;
  std::vector<Partition> partitions;
  std::vector<NodeId> nodes;  ///< Those of all the partitions, in the graph's order.
};

struct Refusal {
  uint32_t backend;
  std::string reason;

  bool operator==(const Refusal&) const = default;
};

/// Where a value that passes between partitions is during a run.
struct Place {
  enum class Kind : uint8_t { Input, Output, Arena };

  Kind kind;
  uint64_t position;  ///< The number of the graph's input or output, or the offset in the arena.
};

struct CompiledPartition {
  Program program;
  std::vector<ValueId> inputs;
  uint64_t workspace_offset = 0;  ///< In the arena, unless the backend has its own memory.
};

struct Decision;

/// A stage, placed and compiled for one set of sizes. Immutable, and shared between sessions.
struct Plan {
  std::shared_ptr<const Placement> placement;
  std::unique_ptr<const BoundGraph> bound;
  std::map<Subject, std::vector<Refusal>> refusals;
  std::vector<uint32_t> backends;  ///< By node of the graph before it was lowered.
  std::optional<Refusal> failure;  ///< The first compile that cost a backend a whole partition.
  std::vector<CompiledPartition> partitions;
  std::vector<Place> places;  ///< By value.
  uint64_t arena_bytes = 0;
  std::shared_ptr<const Decision> decision;  ///< Null unless it was placed by cost.
};

/// A plan with one session's runners for it.
struct LoadedPlan {
  explicit LoadedPlan(std::shared_ptr<const Plan> made)
      : plan(std::move(made)), runners(plan->partitions.size()) {}
  LoadedPlan(const LoadedPlan&) = delete;
  LoadedPlan& operator=(const LoadedPlan&) = delete;

  std::shared_ptr<const Plan> plan;
  std::vector<std::shared_ptr<tenon_runner>> runners;  ///< By partition; they go before the plan.
};

}  // namespace tenon::core
