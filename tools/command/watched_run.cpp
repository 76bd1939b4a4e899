#include "tools/command/watched_run.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "tools/command/backends.hpp"

namespace tenon::tools {
namespace {

Options watching(Options options, const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    options.set("watch", step.nodes.back());
  }
  return options;
}

}  // namespace

std::vector<Step> steps_to_watch(const Trace& trace) {
  // A plugin may spread a node over several steps. It belongs to the one that does the most.
  const auto work = [](const Step& step) {
    return std::pair(step.nodes.size(), step.report["bytes"].number());
  };
  std::map<std::string, const Step*> owners;
  for (const Step& step : trace.steps) {
    for (const std::string& node : step.nodes) {
      const Step*& owner = owners[node];
      owner = owner == nullptr || work(step) > work(*owner) ? &step : owner;
    }
  }

  std::vector<Step> steps;
  for (const Step& step : trace.steps) {
    const auto backend = std::ranges::find(trace.backends, step.backend, &BackendUse::name);
    const bool is_requested = backend != trace.backends.end() && backend->requested;
    if (is_requested && !step.nodes.empty() && owners[step.nodes.back()] == &step) {
      steps.push_back(step);
    }
  }
  return steps;
}

WatchedRun::WatchedRun(const Settings& settings, const Placement& placement,
                       const std::vector<Step>& steps, const Job& job)
    : model_(settings.model, watching(library_options(placement, settings.verbosity), steps)),
      session_(model_),
      trace_(session_.trace(job.inputs())) {
  for (size_t i = job.model().output_count(); i < model_.output_count(); ++i) {
    watched_.emplace(model_.output(i).name, i);
  }
}

std::optional<TensorView> WatchedRun::result(const Step& step, size_t index) const {
  const std::string suffix = index == 0 ? "" : fmt::format(":{}", index);
  const auto found = watched_.find(step.nodes.back() + suffix);
  return found == watched_.end() ? std::nullopt : std::optional(output(found->second));
}

}  // namespace tenon::tools
