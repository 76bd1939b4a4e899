// Every node starts on its first backend. The graph is lowered for that choice and each backend is
// asked about exactly the nodes that it would get; what it refuses moves on, and so on until
// nothing is refused. Lowerings are remembered, so a new size only evaluates, asks and compiles.
#include "schedule/plan_maker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include <tenon/sdk/cost.hpp>

#include "graph/decompositions.hpp"
#include "graph/errors.hpp"
#include "placement/islands.hpp"
#include "schedule/arena_layout.hpp"

namespace tenon::core {
namespace {

constexpr size_t kPlacementsKept = 8;
constexpr size_t kRefusalsListed = 10;

}  // namespace

/// The search for one plan.
class PlanMaker::Attempt {
 public:
  Attempt(PlanMaker& maker, const PlanKey& key, std::span<const uint32_t> first_backends)
      : maker_(maker),
        backends_(maker.context_.backends),
        key_(key),
        choices_(subject_count(maker.graph_)) {
    for (size_t i = 0; i < first_backends.size(); ++i) {
      choices_[i].backend = first_backends[i];
    }
  }

  Quotes survey(uint32_t backend, const sdk::Speed& assumed) && {
    do {
      bind();
    } while (!ask_backends());
    Quotes quotes;
    for (NodeId id = 0; id < maker_.graph_.nodes.size(); ++id) {
      quotes.node_us.push_back(choices_[id].backend == backend ? 0 : kDeclined);
    }
    const std::vector<NodeId>& nodes = plan_.placement->nodes;
    const GraphView view(*plan_.bound, nodes, {});
    for (uint32_t i = 0; i < nodes.size(); ++i) {
      const Origin& origin = lowering().origins[nodes[i]];
      const NodeId payer = node_of(maker_.graph_, origin.subject);
      if (origin.backend == backend && payer != kNoNode) {
        const bool is_stated = std::isfinite(costs_us_[i]) && costs_us_[i] > 0;
        quotes.node_us[payer] += is_stated ? costs_us_[i] : assumed.cost_us({view.graph(), i});
        quotes.are_stated |= is_stated;
      }
    }
    return quotes;
  }

  Plan make(const Plan* earlier, CallContext call) && {
    do {
      bind();
    } while (!ask_backends() || !drop_islands() || !compile(earlier, call));
    for (const auto& [subject, reason] : reason_for_float_) {
      if (choices_[subject].is_dequantized) {
        plan_.refusals[subject].push_back(
            {choices_[subject].backend, reason + "; it runs in float32"});
      }
    }
    for (const auto& [subject, reason] : reason_for_whole_) {
      if (choices_[subject].is_decomposed) {
        plan_.refusals[subject].push_back(
            {choices_[subject].backend, reason + "; it runs in parts"});
      }
    }
    for (NodeId id = 0; id < maker_.graph_.nodes.size(); ++id) {
      plan_.backends.push_back(choices_[id].backend);
    }
    lay_out_arena(plan_, backends_);
    return std::move(plan_);
  }

 private:
  const Lowering& lowering() const { return plan_.placement->lowering; }

  void bind() {
    plan_.partitions.clear();
    plan_.placement = maker_.placement_for(choices_);
    moved_.clear();
    const bool all_fetch = std::ranges::all_of(backends_.entries, [](const ListedBackend& entry) {
      return entry.backend->fetches_weights();
    });
    using enum BoundGraph::Weights;
    try {
      plan_.bound = std::make_unique<BoundGraph>(lowering().graph, key_.inputs, key_.symbols,
                                                 all_fetch ? Fetched : Present);
    } catch (const Error&) {
      // This throws the same complaint with shapes in the model's own layout.
      const BoundGraph original(maker_.graph_, key_.inputs, key_.symbols, Fetched);
      throw;
    }
  }

  bool ask_backends() {
    const std::vector<NodeId>& nodes = plan_.placement->nodes;
    const GraphView view(*plan_.bound, nodes, {});
    require_fit(view.graph(), backends_.budget);
    std::map<uint32_t, std::vector<uint32_t>> shares;
    for (uint32_t i = 0; i < nodes.size(); ++i) {
      shares[lowering().origins[nodes[i]].backend].push_back(i);
    }
    costs_us_.resize(nodes.size());
    for (const auto& [backend, share] : shares) {
      const std::vector<Answer> answers = backends_[backend].ask(view.graph(), share);
      for (size_t i = 0; i < share.size(); ++i) {
        costs_us_[share[i]] = answers[i].cost_us;
        if (const std::optional<std::string>& reason = answers[i].refusal) {
          move_on(nodes[share[i]], *reason, !backends_[backend].is_lost());
        }
      }
    }
    return moved_.empty();
  }

  bool compile(const Plan* earlier, CallContext call) {
    check_strictness();
    call.constants = &plan_.bound->constants();
    const bool is_alike = earlier != nullptr && earlier->placement == plan_.placement;
    for (const Partition& partition : plan_.placement->partitions) {
      const GraphView view(*plan_.bound, partition.nodes, partition.outputs);
      const Program* from =
          is_alike ? &earlier->partitions[plan_.partitions.size()].program : nullptr;
      try {
        plan_.partitions.push_back({backends_[partition.backend].compile(
                                        view.graph(), maker_.context_.fuses(), from, call),
                                    view.inputs()});
      } catch (const OverBudget&) {
        throw;
      } catch (const Error& error) {
        if (error.status() == TENON_CANCELLED || partition.backend + 1 == backends_.size()) {
          throw in_context(backends_[partition.backend].name(), error);
        }
        if (error.status() != TENON_UNSUPPORTED || !move_rejected(partition, view)) {
          const Refusal failure{partition.backend,
                                fmt::format("compiling failed: {}", error.what())};
          plan_.failure = plan_.failure.value_or(failure);
          for (const NodeId node : partition.nodes) {
            move_on(node, failure.reason, false);
          }
        }
        return false;
      }
    }
    return true;
  }

  /// A failed compile may have taught the plugin which nodes its compiler rejects.
  bool move_rejected(const Partition& partition, const GraphView& view) {
    std::vector<uint32_t> all(partition.nodes.size());
    std::iota(all.begin(), all.end(), 0);
    Backend& backend = backends_[partition.backend];
    const std::vector<Answer> answers = backend.ask(view.graph(), all);
    for (const uint32_t i : all) {
      if (const std::optional<std::string>& reason = answers[i].refusal) {
        move_on(partition.nodes[i], *reason, !backend.is_lost());
      }
    }
    return !moved_.empty();
  }

  bool drop_islands() {
    const Options& options = maker_.context_.options;
    if (options.strict || options.places_by_cost()) {
      return true;
    }
    for (const Island& island : find_small_islands(*plan_.placement, *plan_.bound, backends_)) {
      for (const NodeId node : island.nodes) {
        move_on(node, island.reason, false);
      }
    }
    return moved_.empty();
  }

  /// A refused quantized node is first offered in float32, and a refused composite in parts. If a
  /// part is refused, the whole moves on.
  void move_on(NodeId id, const std::string& reason, bool may_decompose) {
    const Node& node = lowering().graph.nodes[id];
    const Subject subject = lowering().origins[id].subject;
    const uint32_t backend = lowering().origins[id].backend;
    if (!moved_.insert(subject).second) {
      return;
    }
    Choice& choice = choices_[subject];
    if (may_decompose && node.is_quantized()) {
      choice.is_dequantized = true;
      reason_for_float_[subject] = reason;
      return;
    }
    if (may_decompose && !choice.is_decomposed && is_composite(node.op)) {
      choice.is_decomposed = true;
      reason_for_whole_[subject] = reason;
      return;
    }
    const bool is_part = choice.is_decomposed && may_decompose;
    plan_.refusals[subject].push_back({backend, is_part ? reason_for_whole_[subject] : reason});
    choice = {backend + 1};
    if (choice.backend == backends_.size()) {
      throw unsupported("no backend can run {}: {}", node.label(), reasons(subject));
    }
  }

  std::string reasons(Subject subject) const {
    return join(plan_.refusals.at(subject), "; ", [&](const Refusal& refusal) {
      return backends_[refusal.backend].name() + ": " + refusal.reason;
    });
  }

  void check_strictness() {
    if (!maker_.context_.options.strict) {
      return;
    }
    // A transpose that merely follows a refused node to its fallback has no refusal of its own.
    size_t count = 0;
    std::set<std::pair<Op, std::string>> kinds;
    std::string listing;
    for (const NodeId id : plan_.placement->nodes) {
      const Node& node = lowering().graph.nodes[id];
      const Subject subject = lowering().origins[id].subject;
      const uint32_t backend = lowering().origins[id].backend;
      if (backends_.entries[backend].is_requested || !plan_.refusals.contains(subject)) {
        continue;
      }
      ++count;
      if (kinds.size() < kRefusalsListed && kinds.emplace(node.op, reasons(subject)).second) {
        listing += fmt::format("\n  {}: {}", node.label(), reasons(subject));
      }
    }
    if (count != 0) {
      throw unsupported(
          "strict mode forbids falling back, and the listed backends decline {} {}:{}", count,
          count == 1 ? "node" : "nodes, such as", listing);
    }
  }

  PlanMaker& maker_;
  const BackendList& backends_;
  const PlanKey& key_;
  std::vector<Choice> choices_;
  std::vector<float> costs_us_;  ///< The last answers, in the order of the placement's nodes.
  std::set<Subject> moved_;      ///< In this round.
  std::map<Subject, std::string> reason_for_whole_;
  std::map<Subject, std::string> reason_for_float_;
  Plan plan_;
};

PlanMaker::PlanMaker(Graph graph, const PlanningContext& context)
    : graph_(std::move(graph)), context_(context), placements_(kPlacementsKept) {}

Plan PlanMaker::make(const PlanKey& key, std::span<const uint32_t> first_backends,
                     const Plan* earlier, CallContext call) {
  return Attempt(*this, key, first_backends).make(earlier, call);
}

Quotes PlanMaker::survey(const PlanKey& key, uint32_t backend, const sdk::Speed& assumed) {
  return Attempt(*this, key, std::vector(subject_count(graph_), backend)).survey(backend, assumed);
}

std::shared_ptr<const Placement> PlanMaker::placement_for(const std::vector<Choice>& choices) {
  return placements_.find_or_make(choices, [&] {
    std::vector<uint32_t> layouts;
    layouts.reserve(context_.backends.size());
    for (const ListedBackend& entry : context_.backends.entries) {
      layouts.push_back(entry.backend->device().layout);
    }
    auto placement = std::make_shared<Placement>();
    placement->lowering = lower(graph_, choices, layouts, context_.evaluator);
    std::vector<uint32_t> backends(placement->lowering.origins.size());
    std::ranges::transform(placement->lowering.origins, backends.begin(), &Origin::backend);
    placement->partitions = form_partitions(placement->lowering.graph, backends);
    const std::vector<Node>& nodes = placement->lowering.graph.nodes;
    for (NodeId id = 0; id < nodes.size(); ++id) {
      if (nodes[id].op != Op::Sizes) {
        placement->nodes.push_back(id);
      }
    }
    return placement;
  });
}

}  // namespace tenon::core
