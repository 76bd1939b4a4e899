#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "tools/command/commands.hpp"
#include "tools/command/job.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

/// What one step, or a group of them, costs in one run.
struct Cost {
  double ms = 0;
  double flops = 0;
  double bytes = 0;
  size_t steps = 0;

  void operator+=(const Cost& other) {
    ms += other.ms;
    flops += other.flops;
    bytes += other.bytes;
    steps += other.steps;
  }

  /// Billions a second; 0 where there is nothing to count.
  double rate(double amount) const { return ms > 0 ? amount / ms / 1e6 : 0; }

  std::string rate_text(double amount) const {
    return rate(amount) > 0 ? fmt::format("{:.1f}", rate(amount)) : "-";
  }

  double share(const Cost& total) const { return total.ms > 0 ? ms / total.ms : 0; }

  /// The cells under cost_headings, followed by `more`.
  std::vector<std::string> cells(const Cost& total, std::vector<std::string> more) const {
    more.insert(more.begin(),
                {fmt::format("{:.3f}", ms), fmt::format("{:.1f}%", 100 * share(total)),
                 rate_text(flops), rate_text(bytes)});
    return more;
  }

  Json add_to(const Json& object, const Cost& total) const {
    return object.with({{"ms", ms},
                        {"share", share(total)},
                        {"gflop_per_s", rate(flops)},
                        {"gb_per_s", rate(bytes)}});
  }
};

std::vector<std::string> cost_headings(std::vector<std::string> more) {
  more.insert(more.begin(), {">ms", ">share", ">GFLOP/s", ">GB/s"});
  return more;
}

struct TimedStep {
  Step step;
  std::vector<double> times;
  Cost cost;
};

/// Collects each step's times. Which steps run can differ between runs that draw random numbers.
class StepTimes {
 public:
  void add(const Trace& trace) {
    ++runs_;
    std::map<std::string, size_t> occurrences;
    for (const Step& step : trace.steps) {
      const auto key = std::pair(step.name, occurrences[step.name]++);
      const auto [entry, is_new] = positions_.try_emplace(key, steps_.size());
      if (is_new) {
        steps_.push_back({step, {}, {}});
      }
      steps_[entry->second].times.push_back(step.report["ms"].number());
    }
  }

  std::vector<TimedStep> medians() && {
    for (TimedStep& timed : steps_) {
      timed.times.resize(runs_);
      const Json& report = timed.step.report;
      const double calls = report["calls"].number();
      timed.cost = {statistics_of(timed.times).median, report["flops"].number() * calls,
                    report["bytes"].number() * calls, 1};
    }
    return std::move(steps_);
  }

 private:
  size_t runs_ = 0;
  std::vector<TimedStep> steps_;
  std::map<std::pair<std::string, size_t>, size_t> positions_;
};

Outcome each_step(const std::vector<TimedStep>& steps, const Cost& total) {
  Table table(cost_headings({"operators", "backend", "kernel", "result", "node"}));
  std::vector<Json> items;
  for (const auto& [step, times, cost] : steps) {
    table.add(cost.cells(
        total, {step.ops_text(), step.backend, step.kernel_lines(), step.shape_text(), step.name}));
    items.push_back(cost.add_to(step.report, total));
  }
  return {table.text(), items};
}

/// The costliest group comes first.
Outcome grouped(const std::vector<TimedStep>& steps, const Cost& total, const char* heading,
                std::string (*group_of)(const Step&)) {
  std::map<std::string, Cost> sums;
  for (const TimedStep& timed : steps) {
    sums[group_of(timed.step)] += timed.cost;
  }
  std::vector<std::pair<std::string, Cost>> groups(sums.begin(), sums.end());
  std::ranges::sort(groups, [](const auto& a, const auto& b) { return a.second.ms > b.second.ms; });

  Table table(cost_headings({">steps", heading}));
  std::vector<Json> items;
  for (const auto& [name, cost] : groups) {
    table.add(cost.cells(total, {std::to_string(cost.steps), name}));
    items.push_back(cost.add_to(Json::object({{"name", name}, {"steps", cost.steps}}), total));
  }
  return {table.text(), items};
}

std::string main_operator(const Step& step) {
  return step.ops.empty() ? step.kernel : step.ops.front();
}

}  // namespace

Outcome profile_command(const Settings& settings) {
  Job job(settings, MissingInputs::Generate);
  const Trace first = job.trace();

  StepTimes step_times;
  std::vector<double> run_times;
  size_t calls = 0;
  const auto trace_once = [&] {
    const Trace trace = job.trace();
    if (calls++ >= settings.repetition.warmup) {
      step_times.add(trace);
      run_times.push_back(trace.report["total_ms"].number());
    }
  };
  time_repeatedly(settings.repetition, trace_once, repeat_progress(settings.repetition));

  const std::vector<TimedStep> timed = std::move(step_times).medians();
  Cost total;
  for (const TimedStep& step : timed) {
    total += step.cost;
  }
  const Outcome steps = each_step(timed, total);
  const Outcome operators = grouped(timed, total, "operator", main_operator);
  const Outcome backends =
      grouped(timed, total, "backend", [](const Step& step) { return step.backend; });
  const double run_ms = statistics_of(run_times).median;

  const std::string text = fmt::format(
      "{}Steps, in the order in which they ran:\n{}\n"
      "By operator, each with what is fused into it:\n{}\nBy backend:\n{}\n{}"
      "Times are medians of {}. The steps add up to {} ms, of {} ms for a profiled run.\n",
      job.inputs_text(), steps.text, operators.text, backends.text, first.placement_text(),
      counted(run_times.size(), "run"), decimal_text(total.ms), decimal_text(run_ms));
  return {text, Json::object({{"inputs", job.inputs_json()},
                              {"steps", steps.json},
                              {"operators", operators.json},
                              {"backends", backends.json},
                              {"steps_ms", total.ms},
                              {"run_ms", run_ms},
                              {"repeats", run_times.size()},
                              {"threads", first.report["threads"]},
                              {"warnings", first.report["warnings"]}})};
}

}  // namespace tenon::tools
