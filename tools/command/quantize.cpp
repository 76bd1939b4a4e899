#include <algorithm>
#include <filesystem>

#include <unistd.h>

#include "tools/command/backends.hpp"
#include "tools/command/calibration_folder.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/inputs.hpp"
#include "tools/command/option_values.hpp"
#include "tools/command/quantize_report.hpp"
#include "tools/failure.hpp"
#include "tools/quantize/quantizer.hpp"

namespace tenon::tools {
namespace {

namespace fs = std::filesystem;

quantize::Recipe recipe_of(const QuantizeSettings& given) {
  quantize::Recipe recipe{.corrects_bias = given.corrects_bias, .max_error = given.max_error};
  if (given.method.empty() ? given.percentile.has_value() : given.method == "percentile") {
    recipe.method = quantize::Method::Percentile;
    recipe.percentile = given.percentile.value_or(recipe.percentile);
  } else if (given.percentile) {
    throw UsageError("--percentile does not apply to --method " + given.method);
  } else if (given.method == "minmax") {
    recipe.method = quantize::Method::MinMax;
  }
  return recipe;
}

/// Finds out now what would otherwise fail after minutes of work.
void check_destination(const std::string& model, const std::string& file) {
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) {
    fail("-o \"{}\" is a folder; name a file, such as model.tenon", file);
  }
  if (fs::equivalent(model, file, ignored)) {
    fail("-o \"{}\" is the float model itself; name another file", file);
  }
  const fs::path folder = fs::absolute(file).parent_path();
  if (!fs::is_directory(folder, ignored) || access(folder.c_str(), W_OK) != 0) {
    fail("cannot write \"{}\": \"{}\" is not a folder that can be written to", file,
         folder.string());
  }
}

/// libtenon finds and tries the plugins, so that they are the ones that other commands use.
quantize::RunOptions run_options(const Settings& settings) {
  const OptionValues values = check_plugins_load(settings.placement, settings.probe_timeout_s);
  return {values, find_plugins(library_options(values, settings.verbosity))["folders"].texts(),
          log_level(settings.verbosity), print_log};
}

/// Those that -i does not give.
std::vector<WantedInput> wanted_inputs(std::span<const TensorView> declared,
                                       const std::vector<std::string>& arguments) {
  std::vector<WantedInput> wanted;
  for (size_t i = 0; i < declared.size(); ++i) {
    const std::string prefix = std::string(declared[i].name) + "=";
    if (std::ranges::none_of(arguments, [&](auto& text) { return text.starts_with(prefix); })) {
      wanted.push_back({declared[i].name, i});
    }
  }
  if (wanted.size() + arguments.size() != declared.size()) {
    fail("here -i takes NAME=FILE, once for each input that is the same in every sample");
  }
  if (wanted.empty()) {
    fail("the model has no input left for the samples to give{}",
         arguments.empty() ? "" : "; leave out -i for those that vary");
  }
  return wanted;
}

quantize::Samples samples_of(std::span<const TensorView> declared, const Settings& settings,
                             std::vector<std::string>& warnings) {
  const std::vector<WantedInput> wanted = wanted_inputs(declared, settings.inputs);
  const std::vector<SampleFiles> found =
      find_samples(settings.quantize.calibration, wanted, warnings);
  quantize::Samples samples;
  for (const SampleFiles& sample : found) {
    samples.names.push_back(sample.path);
  }
  samples.read = [declared, &settings, wanted, found](size_t index) {
    Settings with_files = settings;
    for (size_t i = 0; i < wanted.size(); ++i) {
      with_files.inputs.push_back(wanted[i].name + "=" + found[index].files[i]);
    }
    std::vector<Tensor> tensors;
    for (Input& input : gather_inputs(declared, with_files, MissingInputs::Refuse)) {
      tensors.push_back(std::move(input.tensor));
    }
    return tensors;
  };
  return samples;
}

void show_bar(std::string_view task, size_t done, size_t total) {
  constexpr size_t kWidth = 30;
  show_progress(fmt::format("{:<20} [{:<{}}] {}/{}", task, std::string(kWidth * done / total, '#'),
                            kWidth, done, total));
}

}  // namespace

Outcome quantize_command(const Settings& settings) {
  const QuantizeSettings& given = settings.quantize;
  if (given.calibration.empty() || given.output.empty()) {
    throw UsageError(
        "quantize needs --calibration DIR and -o FILE.tenon\nFor the options, run: tenon quantize "
        "--help");
  }
  const quantize::Recipe recipe = recipe_of(given);
  check_destination(settings.model, given.output);
  const quantize::RunOptions options = run_options(settings);

  show_progress("Loading the model...");
  quantize::Quantizer quantizer(settings.model, options);
  const std::vector<TensorView> declared = quantizer.inputs();
  std::vector<std::string> warnings;
  const quantize::Samples samples = samples_of(declared, settings, warnings);
  std::ranges::for_each(warnings, print_warning);

  quantize::Report report = quantizer.quantize(samples, recipe, show_bar);
  std::ranges::for_each(report.warnings, print_warning);
  report.warnings.insert(report.warnings.begin(), warnings.begin(), warnings.end());

  show_progress("Saving...");
  return describe(
      {recipe, samples.names.size(), report, given.output, quantizer.save(given.output)});
}

}  // namespace tenon::tools
