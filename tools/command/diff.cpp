#include "tools/command/diff.hpp"

#include <algorithm>
#include <optional>

#include "tools/command/backends.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/job.hpp"
#include "tools/command/text.hpp"
#include "tools/command/watched_run.hpp"
#include "tools/failure.hpp"
#include "tools/tensors/comparison.hpp"

namespace tenon::tools {
namespace {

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

/// The next backend finishes the run of one that is lost, and would be compared in its place.
void check_not_lost(const Trace& trace) {
  for (const std::string& warning : trace.report["warnings"].texts()) {
    if (warning.find(" was lost") != std::string::npos) {
      fail("there is nothing to compare: {}", warning);
    }
  }
}

/// Otherwise a missing backend's fallback would be compared in its place, and agree.
void check_available(const Trace& trace, const std::string& backend) {
  check_not_lost(trace);
  const auto is_requested = [](const Json& entry) { return entry["requested"].is_true(); };
  if (std::ranges::none_of(trace.report["backends"].items(), is_requested)) {
    fail("no {} backend is available, so there is nothing to compare; see `tenon plugins`",
         backend);
  }
  if (std::ranges::none_of(trace.backends, &BackendUse::requested)) {
    print_warning(
        fmt::format("{} ran no step, so this says nothing of it; see `tenon explain`", backend));
  }
}

bool ran_operator(const Trace& trace, const char* op) {
  return std::ranges::any_of(
      trace.steps, [&](const Step& step) { return std::ranges::count(step.ops, op) > 0; });
}

bool is_quantized(const Trace& trace) {
  return ran_operator(trace, "Quantize") || trace.report["int8"]["share"].number() > 0;
}

/// In a quantized model, a tie that rounds the other way flips more of them in each later layer. So
/// the errors of two right answers grow, and only a leap shows a fault.
class Allowance {
 public:
  Allowance(double tolerance, bool grows) : least_(tolerance), grows_(grows) {}

  bool grows() const { return grows_; }

  Tolerance for_outputs() const {
    return {.relative = std::max(least_, kGrowth * greatest_), .centers_levels = grows_};
  }

  Tolerance for_layer() const {
    // A result that is the small remainder of a cancellation, such as the mean of centred values,
    // has a large relative error on any backend.
    Tolerance tolerance = for_outputs();
    tolerance.absolute = std::min(least_ / 100, 1e-4);
    return tolerance;
  }

  void note(const Comparison& layer) {
    if (grows_ && layer.agrees && layer.relative_error <= for_outputs().relative) {
      greatest_ = std::min(std::max(greatest_, layer.relative_error), kMost / kGrowth);
    }
  }

  static constexpr double kGrowth = 3;
  static constexpr double kMost = 0.5;

 private:
  double least_;
  bool grows_;
  double greatest_ = 0;
};

/// The coarsest rounding in a run sets how far two right answers can be apart.
double default_tolerance(const Trace& trace, const Model& model) {
  if (is_quantized(trace)) {
    return 5e-2;
  }
  bool has_half = false;
  for (const Step& step : trace.steps) {
    const std::string precision = step.report["precision"].text();
    has_half = has_half || precision == "fp16" || precision == "bf16";
  }
  for (size_t i = 0; i < model.output_count(); ++i) {
    const DType dtype = model.output(i).type();
    has_half = has_half || dtype == DType::Float16 || dtype == DType::BFloat16;
  }
  return has_half ? 1e-2 : 1e-4;
}

/// The worst of the step's results; absent if it could not be watched.
std::optional<Comparison> compare_step(const Step& step, const WatchedRun& tested,
                                       const WatchedRun& standard, Tolerance allowed) {
  std::optional<Comparison> worst;
  for (size_t i = 0; tested.result(step, i) && standard.result(step, i); ++i) {
    const Comparison next = compare(*tested.result(step, i), *standard.result(step, i), allowed);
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
      item = item.with({{"nodes", step->nodes},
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

Outcome compare_backends(const Settings& settings, const std::function<void(bool)>& in_tested) {
  const Placement against = standard_placement(settings);
  check_plugins_load(against, settings.probe_timeout_s);
  Job job(settings, MissingInputs::Generate);
  in_tested(true);
  const Trace trace = job.trace();
  check_available(trace, settings.placement.backend);
  const std::vector<Step> steps = steps_to_watch(trace);

  const WatchedRun tested(settings, settings.placement, steps, job);
  in_tested(false);
  check_not_lost(tested.trace());
  show_progress(fmt::format("Running on {}...", against.backend));
  const WatchedRun standard(settings, against, steps, job);
  check_available(standard.trace(), against.backend);
  const double tolerance = settings.tolerance.value_or(std::max(
      default_tolerance(trace, job.model()), default_tolerance(standard.trace(), job.model())));

  Allowance allowance(tolerance, is_quantized(trace) && !settings.tolerance);
  std::vector<Finding> layers;
  for (const Step& step : steps) {
    if (const auto comparison = compare_step(step, tested, standard, allowance.for_layer())) {
      allowance.note(*comparison);
      layers.push_back({step.name, &step, *comparison});
    }
  }
  // Watching changes which values share memory, so the outputs come from the unwatched run.
  std::vector<Finding> outputs;
  outputs.reserve(job.model().output_count());
  for (size_t i = 0; i < job.model().output_count(); ++i) {
    outputs.push_back(
        {job.model().output(i).name, nullptr,
         compare(job.session().output(i), standard.output(i), allowance.for_outputs())});
  }

  const Outcome layer_list =
      list_findings(layers, Table({">error", "", "operators", "backend", "kernel", "node"}));
  const Outcome output_list = list_findings(outputs, Table({">error", "", "output"}));
  const Finding* mismatch = first_mismatch(layers, outputs);
  if (mismatch != nullptr && ran_operator(trace, "Random")) {
    print_warning(
        "this model draws random numbers, so any two runs differ unless each random node has a "
        "seed");
  }
  const size_t unwatched = steps.size() - layers.size();

  std::string text = job.inputs_text() + layer_list.text + output_list.text;
  text += fmt::format("Tested:  {}Against: {}", trace.placement_text() + trace.devices_text(),
                      standard.trace().placement_text() + standard.trace().devices_text());
  text +=
      fmt::format("Compared {} and {}, allowing a relative L2 error of {:g}.\n",
                  counted(layers.size(), "layer"), counted(outputs.size(), "output"), tolerance);
  if (allowance.grows()) {
    text +=
        fmt::format("Rounding to 8 bits spreads, so up to {:g} times an earlier layer's passes.\n",
                    Allowance::kGrowth);
  }
  if (unwatched > 0) {
    text += fmt::format("{} could not be watched (such as added transposes, and loop bodies).\n",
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
