#include "placement/placer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <tenon/sdk/cost.hpp>

#include "cache/checksum.hpp"
#include "cache/disk_cache.hpp"
#include "cache/fingerprint.hpp"
#include "graph/errors.hpp"
#include "placement/contest.hpp"

namespace tenon::core {
namespace {

/// Raise it when a decision's bytes change their meaning.
constexpr int kDecisionVersion = 1;

int classify_size(const BoundGraph& bound) {
  constexpr sdk::Speed kYardstick{50, 10, 1};
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < bound.graph().nodes.size(); ++id) {
    if (bound.graph().nodes[id].op != Op::Sizes) {
      nodes.push_back(id);
    }
  }
  const GraphView view(bound, nodes, {});
  double us = 1;
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    us += kYardstick.cost_us({view.graph(), i});
  }
  return std::ilogb(us);
}

size_t count_lost(const BackendList& backends) {
  return static_cast<size_t>(std::ranges::count_if(
      backends.entries, [](const ListedBackend& entry) { return entry.backend->is_lost(); }));
}

}  // namespace

bool Placer::has_choice() const {
  const PlanningContext& context = maker_.context();
  return context.options.places_by_cost() &&
         std::ranges::count(context.backends.entries, true, &ListedBackend::is_requested) > 1;
}

std::string Placer::cache_key(int size_class) const {
  const PlanningContext& context = maker_.context();
  const PowerPlan& power = context.backends.power;
  std::string key = fmt::format("placement {}: graph {:x}, size {}, threads {} on {}, fused {}\n",
                                kDecisionVersion, checksum(maker_.graph().to_string()), size_class,
                                power.threads, spell_cores(power.cores), context.fuses());
  for (const ListedBackend& entry : context.backends.entries) {
    const Backend& backend = *entry.backend;
    key +=
        fmt::format("{} {} {} {}", backend.device().name, entry.is_requested, backend.is_isolated(),
                    disk_key_prefix(backend.name(), backend.fingerprint()));
  }
  return key;
}

std::shared_ptr<const Decision> Placer::recall(int size_class) const {
  const BackendList& backends = maker_.context().backends;
  if (!backends.disk_cache) {
    return nullptr;
  }
  const std::optional<SharedBytes> bytes = backends.disk_cache->load(cache_key(size_class));
  std::optional<Decision> decision =
      bytes ? parse_decision(bytes->view, subject_count(maker_.graph()), backends.size())
            : std::nullopt;
  return decision ? std::make_shared<const Decision>(std::move(*decision)) : nullptr;
}

// Whatever made a backend fail may pass.
void Placer::remember(int size_class, const Decision& decision) const {
  const BackendList& backends = maker_.context().backends;
  const auto has_failed = [](const Contender& each) { return !each.failure.empty(); };
  if (backends.disk_cache && count_lost(backends) == 0 &&
      std::ranges::none_of(decision.contenders, has_failed)) {
    backends.disk_cache->store(cache_key(size_class), serialize(decision));
  }
}

std::shared_ptr<Plan> Placer::follow(const Decision& decision, const PlanRequest& request) const {
  std::shared_ptr<Plan> plan;
  try {
    plan = std::make_shared<Plan>(
        maker_.make(request.key, decision.first_backends, request.earlier, request.call));
  } catch (const Error& error) {
    if (error.status() != TENON_UNSUPPORTED) {
      throw;
    }
    return nullptr;
  }
  const std::vector<uint32_t>& intended = decision.contenders[decision.winner].nodes;
  const bool is_kept = count_nodes(maker_.graph(), plan->backends, intended.size()) == intended;
  return is_kept ? plan : nullptr;
}

std::shared_ptr<Plan> Placer::plan(const PlanRequest& request) {
  const PlanningContext& context = maker_.context();
  const size_t lost = count_lost(context.backends);
  if (std::exchange(lost_backends_, lost) != lost) {
    decisions_.clear();
  }
  const BoundGraph bound(maker_.graph(), request.key.inputs, request.key.symbols,
                         BoundGraph::Weights::Fetched);
  const int size_class = classify_size(bound);
  std::shared_ptr<const Decision>& usual = decisions_[size_class];
  if (!usual && context.options.measures && lost == 0) {
    usual = recall(size_class);
  }
  if (std::shared_ptr<Plan> plan = usual ? follow(*usual, request) : nullptr) {
    plan->decision = usual;
    return plan;
  }

  CostModel costs(maker_, request.key, bound);
  const bool measures = context.options.measures && request.rehearsal;
  auto [decision, plan] = (measures ? decide_by_trials : decide_by_costs)(costs, maker_, request);
  plan->decision = std::make_shared<const Decision>(std::move(decision));
  // A size that a backend declines does not speak for the others of its class.
  if (!usual) {
    usual = plan->decision;
    if (measures) {
      remember(size_class, *usual);
    }
  }
  return plan;
}

}  // namespace tenon::core
