#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "schedule/backend_list.hpp"
#include "schedule/plan.hpp"
#include "schedule/resident.hpp"
#include "schedule/stopwatch.hpp"

namespace tenon::core {

/// docs/api.md explains the fields.
struct TracedStep {
  std::vector<std::string> nodes;
  std::vector<Op> ops;
  std::vector<std::string> replaces;
  uint32_t backend = 0;
  std::string kernel;
  std::string precision;
  std::vector<Refusal> declined;
  std::string returns_to_float;
  Extents shape;
  double flops = 0;
  uint64_t bytes = 0;
  double start_ms = 0;
  double ms = 0;
  uint64_t calls = 0;
};

/// A transfer or a wait.
struct TracedSpan {
  uint32_t kind;  ///< TENON_EVENT_TRANSFER or TENON_EVENT_WAIT.
  uint32_t backend;
  double start_ms;
  double ms;
};

/// Waiting overlaps the other two.
struct BackendTimes {
  double kernel_ms = 0;
  double transfer_ms = 0;
  double wait_ms = 0;
};

/// What one run did.
class Trace {
 public:
  /// Notes a run of a partition that has just ended. `stage` tells apart the stages that plans are
  /// for.
  void record(const void* stage, const Plan& plan, size_t partition, const Backend& backend,
              std::span<const tenon_event> events, double start_ms);

  /// Drops the steps after the first `count`, whose results were thrown away.
  void forget_since(size_t count);

  /// Notes a copy that the core has just made for a backend.
  void record_transfer(uint32_t backend, double start_ms);

  Stopwatch clock;  ///< Started with the run.

  std::vector<TracedStep> steps;
  std::vector<TracedSpan> spans;           ///< The first thousand, as a loop may make millions.
  std::map<uint32_t, BackendTimes> times;  ///< Of all events, by backend.
  std::vector<std::shared_ptr<const Decision>> decisions;  ///< Of the stages placed by cost.
  size_t partition_count() const { return partitions_.size(); }
  uint64_t arena_bytes = 0;
  uint64_t packed_bytes = 0;
  Traffic traffic;
  double plan_ms = 0;
  double total_ms = 0;
  bool was_binding_refused = false;

 private:
  void add_span(const TracedSpan& span);

  /// Returns the time of the transfers among them.
  double record_spans(uint32_t backend, std::span<const tenon_event> events, double start_ms);

  std::map<std::tuple<const void*, size_t, size_t, std::string>, size_t> index_of_step_;
  std::set<std::pair<const void*, size_t>> partitions_;
  std::set<std::shared_ptr<const PackedWeights>> weights_;
};

}  // namespace tenon::core
