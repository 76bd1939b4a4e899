#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "tools/command/backends.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/job.hpp"
#include "tools/command/text.hpp"
#include "tools/tensors/comparison.hpp"

namespace tenon::tools {
namespace {

/// A run of the model in which the last node of each of `steps` is watched.
class WatchedRun {
 public:
  WatchedRun(const Settings& settings, const Placement& placement, const std::vector<Step>& steps,
             const Job& job)
      : model_(settings.model, watching(library_options(placement, settings.verbosity), steps)),
        session_(model_),
        trace_(session_.trace(job.inputs())) {
    for (size_t i = job.model().output_count(); i < model_.output_count(); ++i) {
      watched_.emplace(model_.output(i).name, i);
    }
  }

  const Trace& trace() const { return trace_; }
  TensorView output(size_t index) const { return session_.output(index); }

  /// Absent past the step's last result, and if the library cannot watch the step.
  std::optional<TensorView> result(const Step& step, size_t index) const {
    const std::string suffix = index == 0 ? "" : fmt::format(":{}", index);
    const auto found = watched_.find(last_node(step) + suffix);
    return found == watched_.end() ? std::nullopt : std::optional(output(found->second));
  }

 private:
  static std::string last_node(const Step& step) {
    const std::vector<std::string> nodes = step.report["nodes"].texts();
    return nodes.empty() ? step.name : nodes.back();
  }

  static Options watching(Options options, const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      options.set("watch", last_node(step));
    }
    return options;
  }

  Model model_;
  Session session_;
  Trace trace_;
  std::map<std::string, size_t> watched_;
};

/// One of the tested backend's steps, or with a null `step`, one of the model's outputs.
struct Finding {
  std::string name;
  const Step* step;
  Comparison comparison;
};

/// The standard is held to full precision, and to its own first device.
Placement standard_placement(const Settings& settings) {
  Placement placement = settings.placement;
  placement.backend = settings.against;
  placement.device = 0;
  placement.strict = false;
  placement.precision = "auto";
  placement.plugin_options.clear();
  return placement;
}

std::vector<Step> tested_steps(const Trace& trace) {
  std::vector<Step> steps;
  for (const Step& step : trace.steps) {
    const auto backend = std::ranges::find(trace.backends, step.backend, &BackendUse::name);
    if (backend != trace.backends.end() && backend->requested) {
      steps.push_back(step);
    }
  }
  return steps;
}

double default_tolerance(const Trace& tested, const Trace& standard) {
  const auto is_half = [](const Step& step) {
    const std::string precision = step.report["precision"].text();
    return precision == "fp16" || precision == "bf16";
  };
  const bool has_half =
      std::ranges::any_of(tested.steps, is_half) || std::ranges::any_of(standard.steps, is_half);
  return has_half ? 1e-2 : 1e-4;
}

/// The worst of the step's results; absent if it could not be watched.
std::optional<Comparison> compare_step(const Step& step, const WatchedRun& tested,
                                       const WatchedRun& standard, double tolerance) {
  std::optional<Comparison> worst;
  for (size_t i = 0; tested.result(step, i) && standard.result(step, i); ++i) {
    const Comparison next = compare(*tested.result(step, i), *standard.result(step, i), tolerance);
    if (!worst || !next.agrees || next.relative_error > worst->relative_error) {
      worst = next;
    }
    if (!next.agrees) {
      break;
    }
  }
  return worst;
}

Outcome list_findings(const std::vector<Finding>& findings, Table table) {
  std::vector<Json> items;
  for (const auto& [name, step, comparison] : findings) {
    std::vector<std::string> cells{fmt::format("{:.1e}", comparison.relative_error),
                                   comparison.agrees ? "ok" : "DIFFERS"};
    Json item = Json::object({{"name", name},
                              {"agrees", comparison.agrees},
                              {"relative_error", comparison.relative_error},
                              {"worst", comparison.worst.empty() ? Json() : comparison.worst}});
    if (step != nullptr) {
      cells.insert(cells.end(), {step->ops_text(), step->backend, step->kernel_lines()});
      item = item.with({{"nodes", step->report["nodes"]},
                        {"ops", step->ops},
                        {"backend", step->backend},
                        {"kernel", step->kernel}});
    }
    cells.push_back(name);
    table.add(cells);
    items.push_back(item);
  }
  return {findings.empty() ? "" : table.text() + "\n", items};
}

const Finding* first_mismatch(const std::vector<Finding>& layers,
                              const std::vector<Finding>& outputs) {
  for (const std::vector<Finding>* findings : {&layers, &outputs}) {
    for (const Finding& finding : *findings) {
      if (!finding.comparison.agrees) {
        return &finding;
      }
    }
  }
  return nullptr;
}

std::string mismatch_text(const Finding& mismatch) {
  const Step* step = mismatch.step;
  const std::string where =
      step != nullptr
          ? fmt::format("first part at node \"{}\" ({}, kernel {} of {})", mismatch.name,
                        step->ops_text(), step->kernel, step->backend)
          : fmt::format("part at the output \"{}\", though at no watched layer", mismatch.name);
  return fmt::format("They {}:\n  the relative error is {:.1e}, and {}.\n", where,
                     mismatch.comparison.relative_error, mismatch.comparison.worst);
}

}  // namespace

Outcome diff_command(const Settings& settings) {
  const Placement against = standard_placement(settings);
  check_plugins_load(library_options(against, 0), against.backend, settings.probe_timeout_s);
  Job job(settings, MissingInputs::Generate);
  const Trace trace = job.trace();
  const std::vector<Step> steps = tested_steps(trace);
  if (steps.empty()) {
    print_warning(fmt::format("{} ran no step, so this says nothing of it; see `tenon explain`",
                              settings.placement.backend));
  }

  const WatchedRun tested(settings, settings.placement, steps, job);
  show_progress(fmt::format("Running on {}...", against.backend));
  const WatchedRun standard(settings, against, steps, job);
  const double tolerance = settings.tolerance.value_or(default_tolerance(trace, standard.trace()));

  std::vector<Finding> layers;
  for (const Step& step : steps) {
    if (const auto comparison = compare_step(step, tested, standard, tolerance)) {
      layers.push_back({step.name, &step, *comparison});
    }
  }
  // Watching changes which values share memory, so the outputs come from the unwatched run.
  std::vector<Finding> outputs;
  outputs.reserve(job.model().output_count());
  for (size_t i = 0; i < job.model().output_count(); ++i) {
    outputs.push_back({job.model().output(i).name, nullptr,
                       compare(job.session().output(i), standard.output(i), tolerance)});
  }

  const Outcome layer_list =
      list_findings(layers, Table({">error", "", "operators", "backend", "kernel", "node"}));
  const Outcome output_list = list_findings(outputs, Table({">error", "", "output"}));
  const Finding* mismatch = first_mismatch(layers, outputs);
  const size_t unwatched = steps.size() - layers.size();

  std::string text = job.inputs_text() + layer_list.text + output_list.text;
  text += fmt::format("Tested:  {}Against: {}", trace.placement_text(),
                      standard.trace().placement_text());
  text +=
      fmt::format("Compared {} and {}, allowing a relative L2 error of {:g}.\n",
                  counted(layers.size(), "layer"), counted(outputs.size(), "output"), tolerance);
  if (unwatched > 0) {
    text += fmt::format("{} could not be watched (added transposes, or inside If and Loop).\n",
                        counted(unwatched, "step"));
  }
  text += mismatch != nullptr ? mismatch_text(*mismatch) : "They agree.\n";

  const Json json = Json::object({{"first_mismatch", mismatch != nullptr ? mismatch->name : Json()},
                                  {"tolerance", tolerance},
                                  {"inputs", job.inputs_json()},
                                  {"layers", layer_list.json},
                                  {"unwatched_steps", unwatched},
                                  {"outputs", output_list.json},
                                  {"against", standard.trace().add_placement(Json::object({}))}});
  return {text, trace.add_placement(json), mismatch != nullptr ? kFailure : 0};
}

}  // namespace tenon::tools
