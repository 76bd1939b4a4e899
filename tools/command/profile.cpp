#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "tools/command/commands.hpp"
#include "tools/command/fusion_report.hpp"
#include "tools/command/job.hpp"
#include "tools/command/profile_page.hpp"
#include "tools/command/text.hpp"
#include "tools/command/timeline.hpp"
#include "tools/failure.hpp"
#include "tools/files/report_file.hpp"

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

Cost cost_of(const TimedStep& timed) {
  const Json& report = timed.step.report;
  const double calls = report["calls"].number();
  return {timed.time.ms, report["flops"].number() * calls, report["bytes"].number() * calls, 1};
}

struct Listing {
  Table table;
  Json json;
};

Listing each_step(const std::vector<TimedStep>& steps, const Cost& total) {
  Table table(cost_headings({"operators", "backend", "kernel", "result", "node"}));
  std::vector<Json> items;
  for (const TimedStep& timed : steps) {
    const Step& step = timed.step;
    const Cost cost = cost_of(timed);
    table.add(cost.cells(
        total, {step.ops_text(), step.backend, step.kernel_lines(), step.shape_text(), step.name}));
    items.push_back(cost.add_to(step.report, total));
  }
  return {table, items};
}

/// The costliest group comes first.
Listing grouped(const std::vector<TimedStep>& steps, const Cost& total, const char* heading,
                std::string (*group_of)(const Step&)) {
  std::map<std::string, Cost> sums;
  for (const TimedStep& timed : steps) {
    sums[group_of(timed.step)] += cost_of(timed);
  }
  std::vector<std::pair<std::string, Cost>> groups(sums.begin(), sums.end());
  std::ranges::sort(groups, [](const auto& a, const auto& b) { return a.second.ms > b.second.ms; });

  Table table(cost_headings({">steps", heading}));
  std::vector<Json> items;
  for (const auto& [name, cost] : groups) {
    table.add(cost.cells(total, {std::to_string(cost.steps), name}));
    items.push_back(cost.add_to(Json::object({{"name", name}, {"step_count", cost.steps}}), total));
  }
  return {table, items};
}

Json with_devices(const Json& backends, const Trace& trace) {
  std::vector<Json> items = backends.items();
  for (Json& item : items) {
    const auto use = std::ranges::find(trace.backends, item["name"].text(), &BackendUse::name);
    if (use != trace.backends.end()) {
      item = item.with(
          {{"device", use->device}, {"class", use->device_class}, {"requested", use->requested}});
    }
  }
  return items;
}

std::string summary_text(const Profile& profile, const Cost& total) {
  std::string text = fmt::format(
      "Times are medians of {}. The steps add up to {} ms, of {} ms for a profiled run.\n",
      counted(profile.run.samples.size(), "run"), decimal_text(total.ms),
      decimal_text(profile.run.ms));
  if (profile.has_device_times()) {
    text += fmt::format(
        "A step's time is that of its kernels. Transfers took another {} ms.\n"
        "The host spent {} ms waiting for the device, which overlaps both.\n",
        decimal_text(profile.transfers.ms), decimal_text(profile.waiting.ms));
  }
  return text;
}

/// The times of one loaded model.
struct Side {
  Job* job;
  Trace last_trace;
  StepTimes step_times;
  std::vector<double> plain_times;  ///< Of runs that were not profiled.

  /// Does the first run, which plans and packs and so is never counted.
  explicit Side(Job& its_job) : job(&its_job), last_trace(its_job.trace()) {}

  void run(bool is_counted, bool also_plainly) {
    last_trace = job->trace();
    if (is_counted) {
      step_times.add(last_trace);
    }
    if (is_counted && also_plainly) {
      const Stopwatch stopwatch;
      job->run();
      plain_times.push_back(stopwatch.elapsed_ms());
    }
  }
};

struct Measurement {
  Trace last_trace;
  Profile profile;
  std::optional<FusionFindings> findings;
};

Measurement measure(const Settings& settings, Job& job) {
  std::vector<Side> sides{Side(job)};

  std::optional<Job> separate_job;
  if (settings.fusion) {
    Settings unfused = settings;
    unfused.placement.disabled_passes.emplace_back(kFusingPasses);
    try {
      sides.emplace_back(separate_job.emplace(unfused, job));
    } catch (const std::runtime_error& error) {
      fail("--fusion also runs the model without fusion, which failed: {}", error.what());
    }
  }

  // The sides take turns, so that a machine whose speed drifts treats them alike.
  size_t rounds = 0;
  const auto run_round = [&] {
    const bool is_counted = rounds++ >= settings.repetition.warmup;
    for (Side& side : sides) {
      side.run(is_counted, settings.fusion);
    }
  };
  time_repeatedly(settings.repetition, run_round, repeat_progress(settings.repetition));

  Side& fused = sides.front();
  Measurement result{fused.last_trace, std::move(fused.step_times).finish(), {}};
  if (settings.fusion) {
    Side& separate = sides.back();
    result.findings =
        find_fusions(result.profile, std::move(separate.step_times).finish(),
                     {"", Timing::of(fused.plain_times), Timing::of(separate.plain_times)});
  }
  return result;
}

void write_files(std::optional<ReportFile>& trace_file, std::optional<ReportFile>& html_file,
                 const PageContent& content, const Measurement& measured) {
  if (trace_file) {
    trace_file->write(trace_events(measured.last_trace));
  }
  if (html_file) {
    html_file->write(profile_page(content, measured.last_trace, measured.findings));
    html_file->commit();
  }
  if (trace_file) {
    trace_file->commit();
  }
}

}  // namespace

Outcome profile_command(const Settings& settings) {
  Job job(settings, MissingInputs::Generate);
  std::optional<ReportFile> trace_file(settings.trace_file);
  std::optional<ReportFile> html_file(settings.html_file);
  if (trace_file && html_file && trace_file->path() == html_file->path()) {
    fail("--trace and --html both name \"{}\"; give each its own file", html_file->path().string());
  }

  const Measurement measured = measure(settings, job);
  const Trace& trace = measured.last_trace;
  const Profile& profile = measured.profile;
  Cost total;
  for (const TimedStep& timed : profile.steps) {
    total += cost_of(timed);
  }
  const Listing steps = each_step(profile.steps, total);
  const Listing operators = grouped(profile.steps, total, "operator",
                                    [](const Step& step) { return step.main_operator(); });
  const Listing backends =
      grouped(profile.steps, total, "backend", [](const Step& step) { return step.backend; });
  const std::string summary = summary_text(profile, total);
  write_files(
      trace_file, html_file,
      {settings.model, job.inputs_text() + summary, steps.table, operators.table, backends.table},
      measured);

  const Json json = Json::object({{"inputs", job.inputs_json()},
                                  {"steps", steps.json},
                                  {"operators", operators.json},
                                  {"backends", with_devices(backends.json, trace)},
                                  {"steps_ms", total.ms},
                                  {"transfer_ms", profile.transfers.ms},
                                  {"wait_ms", profile.waiting.ms},
                                  {"run_ms", profile.run.ms},
                                  {"repeats", profile.run.samples.size()},
                                  {"threads", trace.report["threads"]},
                                  {"power", trace.report["power"]},
                                  {"warnings", trace.report["warnings"]}});
  const std::string closing = trace.placement_text() + trace.devices_text() + summary;
  if (measured.findings) {
    return {job.inputs_text() + fusion_text(*measured.findings) + closing,
            add_fusions(json, *measured.findings)};
  }
  return {fmt::format("{}Steps, in the order in which they ran:\n{}\n"
                      "By operator, each with what is fused into it:\n{}\nBy backend:\n{}\n{}",
                      job.inputs_text(), steps.table.text(), operators.table.text(),
                      backends.table.text(), closing),
          json};
}

}  // namespace tenon::tools
