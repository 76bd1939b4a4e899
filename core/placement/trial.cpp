#include "placement/trial.hpp"

#include <algorithm>
#include <utility>

#include "schedule/stopwatch.hpp"

namespace tenon::core {
namespace {

constexpr double kClose = 2;
constexpr double kHopeless = 4;

/// Runs are added until there are `least` and they have taken `ms`, or until there are `most`.
struct Budget {
  size_t least;
  size_t most;
  double ms;

  bool is_spent(size_t runs, const Stopwatch& stopwatch) const {
    return runs >= most || (runs >= least && stopwatch.ms() >= ms);
  }
};

constexpr Budget kAlone{2, 21, 20};
constexpr Budget kInTurns{3, 31, 200};

}  // namespace

Trial::Trial(std::shared_ptr<Plan> plan, const Rehearsal& rehearsal, double rival_us)
    : plan_(std::move(plan)), loaded_(plan_), rehearsal_(rehearsal) {
  sample();  // The first run makes runners and touches memory.
  std::vector<Run> runs;
  const Stopwatch stopwatch;
  do {
    runs.push_back(sample());
  } while (!kAlone.is_spent(runs.size(), stopwatch) &&
           total_us(runs.back()) < kHopeless * rival_us);
  typical_ = rehearsal_(loaded_, true);
  take_median(runs);
}

double Trial::total_us(const Run& run) {
  double us = 0;
  for (const PartitionRun& partition : run) {
    us += partition.us;
  }
  return us;
}

void Trial::take_median(std::vector<Run>& runs) {
  std::ranges::sort(runs, {}, total_us);
  const Run& median = runs[(runs.size() - 1) / 2];
  for (size_t i = 0; i < median.size(); ++i) {
    typical_[i].us = median[i].us;
  }
}

void Trial::settle_with(Trial& other) {
  if (std::max(us(), other.us()) > kClose * std::min(us(), other.us())) {
    return;
  }
  std::vector<Run> mine;
  std::vector<Run> others;
  for (const Stopwatch stopwatch; !kInTurns.is_spent(mine.size(), stopwatch);) {
    // Each is timed after a run of its own, as it will be used: the other has emptied the caches.
    sample();
    mine.push_back(sample());
    other.sample();
    others.push_back(other.sample());
  }
  take_median(mine);
  other.take_median(others);
}

}  // namespace tenon::core
