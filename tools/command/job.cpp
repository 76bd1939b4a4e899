#include "tools/command/job.hpp"

#include <algorithm>
#include <utility>

#include "tools/command/backends.hpp"
#include "tools/command/console.hpp"
#include "tools/command/text.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {

Job::Job(const Settings& settings, MissingInputs missing)
    : loaded_(load(settings)), inputs_(gather_inputs(loaded_.model, settings, missing)) {
  for (const Input& input : inputs_) {
    views_.push_back(input.tensor.view(input.name.c_str()));
  }
  show_progress("Running...");
}

Job::Loaded Job::load(const Settings& settings) {
  const Options options = library_options(
      check_plugins_load(settings.placement, settings.probe_timeout_s), settings.verbosity);
  show_progress("Loading the model...");
  const Stopwatch stopwatch;
  Model model(settings.model, options);
  Session session(model);
  return {std::move(model), std::move(session), stopwatch.elapsed_ms()};
}

void Job::run() {
  try {
    loaded_.session.run(views_);
  } catch (const Error& error) {
    fail_with_hint(error);
  }
}

Trace Job::trace() {
  try {
    Trace trace(loaded_.session.trace(views_));
    for (const std::string& warning : trace.report["warnings"].texts()) {
      print_warning(warning);
    }
    return trace;
  } catch (const Error& error) {
    fail_with_hint(error);
  }
}

void Job::fail_with_hint(const Error& error) const {
  std::vector<std::string> generated;
  for (const Input& input : inputs_) {
    if (input.file.empty()) {
      generated.push_back(fmt::format("\"{}\" ({})", input.name, join(input.notes)));
    }
  }
  if (error.status() != TENON_INVALID || generated.empty()) {
    fail("{}", error.what());
  }
  fail("{}\nValues were generated for {}; if the model needs real ones, give them with -i.",
       error.what(), join(generated));
}

std::string Job::inputs_text() const {
  std::string text;
  for (const Input& input : inputs_) {
    text += fmt::format("Input \"{}\": {}, ", input.name, type_and_shape(input.tensor.view()));
    if (input.file.empty()) {
      text += fmt::format("generated ({})\n", join(input.notes));
      continue;
    }
    text += fmt::format("from {}\n", input.file);
    for (const std::string& note : input.notes) {
      text += fmt::format("  - {}\n", note);
    }
  }
  return text.empty() ? text : text + "\n";
}

Json Job::inputs_json() const {
  std::vector<Json> items;
  items.reserve(inputs_.size());
  for (const Input& input : inputs_) {
    items.push_back(tensor_json(input.tensor.view(input.name.c_str()))
                        .with({{"generated", input.file.empty()},
                               {"file", input.file.empty() ? Json() : Json(input.file)},
                               {"notes", input.notes}}));
  }
  return items;
}

std::function<void(size_t)> repeat_progress(const Repetition& repetition) {
  const std::string total =
      repetition.repeats ? fmt::format(" of {}", repetition.warmup + *repetition.repeats) : "";
  return [total, since_shown = Stopwatch()](size_t done) mutable {
    if (since_shown.elapsed_ms() > 250) {
      show_progress(fmt::format("Run {}{}...", done + 1, total));
      since_shown = Stopwatch();
    }
  };
}

}  // namespace tenon::tools
