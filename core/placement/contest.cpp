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

  bool is_empty() const { return entered_.empty(); }
  Contender& operator[](size_t place) { return contenders_[place]; }

  Decision decide(Decision::Basis basis, size_t winner) && {
    return {basis, costs_.first_backends(entered_[winner]), std::move(contenders_), winner};
  }

 private:
  CostModel& costs_;
  std::vector<Assignment> entered_;
  std::vector<Contender> contenders_;
};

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
  size_t winner_ = 0;
  std::exception_ptr first_failure_;
};

}  // namespace

Decision decide_by_costs(CostModel& costs, const BackendList& backends) {
  Field field(costs);
  for (const Assignment& whole : field.list_whole(backends)) {
    field.enter(whole);
  }
  const Assignment split = costs.cheapest();
  const bool wins =
      field.is_empty() || costs.predict_us(split) < kPromising * field[0].predicted_us;
  const size_t winner = wins ? field.enter(split) : 0;
  return std::move(field).decide(Decision::Basis::Costs, winner);
}

Verdict decide_by_trials(CostModel& costs, PlanMaker& maker, const PlanRequest& request) {
  return Contest(costs, maker, request).run();
}

}  // namespace tenon::core
