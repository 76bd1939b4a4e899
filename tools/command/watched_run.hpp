// Seeing the results of a model's inner steps.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/command/job.hpp"

namespace tenon::tools {

/// The requested backends' steps whose last nodes can all be watched without splitting a fusion.
std::vector<Step> steps_to_watch(const Trace& trace);

/// Another run of a job's model on its inputs, with the last node of each of `steps` watched.
class WatchedRun {
 public:
  WatchedRun(const Settings& settings, const Placement& placement, const std::vector<Step>& steps,
             const Job& job);

  const Trace& trace() const { return trace_; }
  TensorView output(size_t index) const { return session_.output(index); }

  /// Absent past the step's last result, and if the library cannot watch the step.
  std::optional<TensorView> result(const Step& step, size_t index) const;

 private:
  Model model_;
  Session session_;
  Trace trace_;
  std::map<std::string, size_t> watched_;
};

}  // namespace tenon::tools
