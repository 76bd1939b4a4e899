#pragma once

#include <memory>
#include <vector>

#include "placement/rehearsal.hpp"

namespace tenon::core {

/// A plan that has been timed on real inputs.
class Trial {
 public:
  /// Runs it a few times, and fewer if it is clearly slower than `rival_us`.
  Trial(std::shared_ptr<Plan> plan, const Rehearsal& rehearsal, double rival_us);

  const std::shared_ptr<Plan>& plan() const { return plan_; }

  /// Of its median run.
  double us() const { return total_us(typical_); }

  /// That run's partitions, with the events of a profiled run.
  const std::vector<PartitionRun>& partitions() const { return typical_; }

  /// If the two are close, times both again, in turns, so that a busy moment does not decide.
  void settle_with(Trial& other);

 private:
  using Run = std::vector<PartitionRun>;

  static double total_us(const Run& run);
  Run sample() { return rehearsal_(loaded_, false); }
  void take_median(std::vector<Run>& runs);

  std::shared_ptr<Plan> plan_;
  LoadedPlan loaded_;
  const Rehearsal& rehearsal_;
  Run typical_;
};

}  // namespace tenon::core
