#include "placement/contest.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "graph/errors.hpp"
#include "placement/correction.hpp"
#include "placement/trial.hpp"

namespace tenon::core {
namespace {

constexpr int kMostSplits = 4;

/// The share of the best time that a split must come under, in prediction and then in measurement.
constexpr double kPromising = 0.95;
constexpr double kBetter = 0.97;

/// The placements that have been considered, each once.
class Field {
 public:
  explicit Field(CostModel& costs) : costs_(costs) {}

  /// Each requested backend with all that it takes, the cheapest first.
  std::vector<Assignment> list_whole(const BackendList& backends) const {
    std::vector<std::pair<double, Assignment>> ranked;
    for (uint32_t index = 0; index < backends.size(); ++index) {
      Assignment assignment = costs_.preferring(index);
      const bool takes_any = costs_.count_nodes(assignment)[index] != 0;
      if (backends.entries[index].is_requested && takes_any) {
        const double us = costs_.predict_us(assignment);
        ranked.emplace_back(us, std::move(assignment));
      }
    }
    std::ranges::sort(ranked);
    std::vector<Assignment> whole(ranked.size());
    std::ranges::transform(ranked, whole.begin(), &std::pair<double, Assignment>::second);
    return whole;
  }

  /// Returns its place among the contenders.
  size_t enter(const Assignment& assignment) {
    const auto is_same = [&](const Assignment& other) {
      for (NodeId id = 0; id < other.size(); ++id) {
        if (other[id] != assignment[id] && costs_.graph().nodes[id].op != Op::Sizes) {
          return false;
        }
      }
      return true;
    };
    const auto place =
        static_cast<size_t>(std::ranges::find_if(entered_, is_same) - entered_.begin());
    if (place == entered_.size()) {
      entered_.push_back(assignment);
      contenders_.push_back({costs_.count_nodes(assignment), costs_.predict_us(assignment)});
    }
    return place;
  }

  Contender& operator[](size_t place) { return contenders_[place]; }

  Decision decide(Decision::Basis basis, size_t winner) && {
    return {basis, costs_.first_backends(entered_[winner]), std::move(contenders_), winner};
  }

 private:
  CostModel& costs_;
  std::vector<Assignment> entered_;
  std::vector<Contender> contenders_;
};

std::string describe_failure(const Plan& plan, const PlanMaker& maker) {
  return maker.context().backends[plan.failure->backend].name() + ": " + plan.failure->reason;
}

class Contest {
 public:
  Contest(CostModel& costs, PlanMaker& maker, const PlanRequest& request)
      : costs_(costs), maker_(maker), request_(request), field_(costs) {}

  Verdict run() && {
    // Only its own costs rule a backend out, not a guess from a few nodes that it ran for another.
    std::vector<std::pair<Assignment, double>> hopes;
    for (const Assignment& whole : field_.list_whole(maker_.context().backends)) {
      field_.enter(whole);
      hopes.emplace_back(whole, costs_.predict_us(whole, Outlook::Hopeful));
    }
    for (const auto& [whole, hoped_us] : hopes) {
      if (hoped_us < best_us()) {
        try_out(whole, 1);
      }
    }
    for (int round = 0; round < kMostSplits; ++round) {
      const Assignment split = costs_.cheapest();
      const bool is_promising = costs_.predict_us(split) < kPromising * best_us();
      if ((best_ && !is_promising) || !try_out(split, kBetter)) {
        break;
      }
    }
    if (!best_ && last_resort_) {
      return {std::move(field_).decide(Decision::Basis::Measured, winner_), last_resort_};
    }
    if (!best_) {
      std::rethrow_exception(first_failure_);
    }
    return {std::move(field_).decide(Decision::Basis::Measured, winner_), best_->plan()};
  }

 private:
  double best_us() const { return best_ ? best_->us() : kDeclined; }

  /// Returns false if it has been tried before.
  bool try_out(const Assignment& assignment, double margin) {
    const size_t place = field_.enter(assignment);
    if (std::ranges::count(tried_, place) != 0) {
      return false;
    }
    tried_.push_back(place);
    try {
      challenge(place, assignment, margin);
    } catch (const Error& error) {
      // Wrong inputs are wrong anywhere.
      if (error.status() == TENON_CANCELLED || error.status() == TENON_INVALID) {
        throw;
      }
      field_[place].failure = error.what();
      first_failure_ = first_failure_ ? first_failure_ : std::current_exception();
    }
    return true;
  }

  void challenge(size_t place, const Assignment& assignment, double margin) {
    auto plan = std::make_shared<Plan>(maker_.make(request_.key, costs_.first_backends(assignment),
                                                   request_.earlier, request_.call));
    if (plan->failure) {
      // Its nodes have gone to other backends, so its time would be theirs.
      field_[place].failure = describe_failure(*plan, maker_);
      costs_.rule_out(plan->failure->backend);
      if (!best_) {
        last_resort_ = std::move(plan);
        winner_ = place;
      }
      return;
    }
    field_[place].nodes = costs_.count_nodes(plan->backends);
    auto trial = std::make_unique<Trial>(std::move(plan), request_.rehearsal, best_us());
    if (best_) {
      trial->settle_with(*best_);
      field_[winner_].measured_us = best_->us();
    }
    field_[place].measured_us = trial->us();
    correct(costs_, *trial, maker_.context().backends);
    if (trial->us() < margin * best_us()) {
      best_ = std::move(trial);
      winner_ = place;
    }
  }

  CostModel& costs_;
  PlanMaker& maker_;
  const PlanRequest& request_;
  Field field_;
  std::vector<size_t> tried_;
  std::unique_ptr<Trial> best_;
  std::shared_ptr<Plan> last_resort_;
  size_t winner_ = 0;
  std::exception_ptr first_failure_;
};

}  // namespace

Verdict decide_by_costs(CostModel& costs, PlanMaker& maker, const PlanRequest& request) {
  Field field(costs);
  while (true) {
    const std::vector<Assignment> wholes = field.list_whole(maker.context().backends);
    for (const Assignment& whole : wholes) {
      field.enter(whole);
    }
    Assignment best = costs.cheapest();
    if (!wholes.empty() && costs.predict_us(best) >= kPromising * costs.predict_us(wholes[0])) {
      best = wholes[0];
    }
    const size_t place = field.enter(best);
    auto plan = std::make_shared<Plan>(
        maker.make(request.key, costs.first_backends(best), request.earlier, request.call));
    if (plan->failure) {
      field[place].failure = describe_failure(*plan, maker);
      if (costs.rule_out(plan->failure->backend)) {
        continue;
      }
    } else {
      field[place].nodes = costs.count_nodes(plan->backends);
    }
    return {std::move(field).decide(Decision::Basis::Costs, place), std::move(plan)};
  }
}

Verdict decide_by_trials(CostModel& costs, PlanMaker& maker, const PlanRequest& request) {
  return Contest(costs, maker, request).run();
}

}  // namespace tenon::core
