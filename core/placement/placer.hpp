#pragma once

#include <map>
#include <memory>
#include <string>

#include "placement/rehearsal.hpp"

namespace tenon::core {

/// Makes one stage's plans for `auto`. A decision serves all sizes whose work is within one power
/// of two, and is kept in the cache if it was measured. Not thread-safe.
class Placer {
 public:
  explicit Placer(PlanMaker& maker) : maker_(maker) {}

  /// Whether the model is placed by cost, and has several backends to choose among.
  bool has_choice() const;

  std::shared_ptr<Plan> plan(const PlanRequest& request);

 private:
  /// Null if the backends no longer take the nodes that it gives them.
  std::shared_ptr<Plan> follow(const Decision& decision, const PlanRequest& request) const;

  std::string cache_key(int size_class) const;
  std::shared_ptr<const Decision> recall(int size_class) const;
  void remember(int size_class, const Decision& decision) const;

  PlanMaker& maker_;
  std::map<int, std::shared_ptr<const Decision>> decisions_;  ///< By size class.
  size_t lost_backends_ = 0;                                  ///< When those were made.
};

}  // namespace tenon::core
