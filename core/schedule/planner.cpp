#include "schedule/planner.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"
#include "schedule/stopwatch.hpp"

namespace tenon::core {
namespace {

constexpr size_t kPlansKept = 32;

}  // namespace

bool needs_lost_backend(const Plan& plan, const BackendList& backends) {
  return std::ranges::any_of(plan.placement->partitions, [&](const Partition& partition) {
    return backends[partition.backend].is_lost();
  });
}

Planner::Planner(Graph graph, const PlanningContext& context)
    : maker_(std::move(graph), context), plans_(kPlansKept) {}

std::shared_ptr<const Plan> Planner::plan_for(const PlanKey& key, CallContext call,
                                              const Rehearsal& rehearsal) {
  const PlanningContext& context = maker_.context();
  const std::lock_guard lock(mutex_);
  plans_.erase_if([&](const Plan& plan) { return needs_lost_backend(plan, context.backends); });
  return plans_.find_or_make(key, [&] {
    const Stopwatch stopwatch;
    const std::shared_ptr<const Plan> earlier = plans_.latest();
    std::shared_ptr<const Plan> plan =
        placer_.has_choice() ? placer_.plan({key, earlier.get(), call, rehearsal})
                             : std::make_shared<Plan>(maker_.make(key, {}, earlier.get(), call));
    const std::string sizes = join(key.inputs, ", ", [](const Extents& x) { return to_string(x); });
    context.log.write(
        TENON_LOG_INFO,
        fmt::format("planned for {} in {:.2f} ms; partitions: {}, arena: {} bytes", sizes,
                    stopwatch.ms(), plan->partitions.size(), plan->arena_bytes));
    return plan;
  });
}

}  // namespace tenon::core
