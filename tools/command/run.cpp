#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/core.h>

#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/job.hpp"
#include "tools/command/ranking.hpp"
#include "tools/command/text.hpp"
#include "tools/files/file_content.hpp"
#include "tools/files/npy.hpp"

namespace tenon::tools {
namespace {

constexpr size_t kMostValuesShown = 6;

/// `least`, `greatest` and `mean` are of the finite elements, and NaN if there are none.
struct Summary {
  Number least = NAN;
  Number greatest = NAN;
  Number mean = NAN;
  size_t nans = 0;
  size_t infinities = 0;
};

Summary summarise(const TensorView& tensor) {
  Summary summary;
  Number total = 0;
  size_t finite = 0;
  const size_t count = tensor.count();
  for (size_t i = 0; i < count; ++i) {
    const Number value = element(tensor, i);
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? summary.nans : summary.infinities);
      continue;
    }
    summary.least = finite == 0 ? value : std::min(summary.least, value);
    summary.greatest = finite == 0 ? value : std::max(summary.greatest, value);
    total += value;
    ++finite;
  }
  if (finite > 0) {
    summary.mean = total / static_cast<Number>(finite);
  }
  return summary;
}

std::string output_text(const TensorView& output, const Summary& summary) {
  std::string text = fmt::format("Output \"{}\": {}\n", output.name, type_and_shape(output));
  std::vector<std::string> values;
  for (size_t i = 0; i < std::min(output.count(), kMostValuesShown); ++i) {
    values.push_back(element_text(element(output, i), output.type()));
  }
  if (output.count() <= kMostValuesShown) {
    return text + fmt::format("  [{}]\n", join(values));
  }
  text += fmt::format("  [{}, ...]\n", join(values));
  if (!std::isnan(summary.mean)) {
    text += fmt::format("  min {}, max {}, mean {}\n", element_text(summary.least, output.type()),
                        element_text(summary.greatest, output.type()),
                        element_text(summary.mean, DType::Float64));
  }
  if (summary.nans + summary.infinities > 0) {
    text += fmt::format("  {} NaN and {} infinite, of {}\n", summary.nans, summary.infinities,
                        output.count());
  }
  return text;
}

Json output_json(const TensorView& output, const Summary& summary) {
  return tensor_json(output).with({{"min", static_cast<double>(summary.least)},
                                   {"max", static_cast<double>(summary.greatest)},
                                   {"mean", static_cast<double>(summary.mean)},
                                   {"nans", summary.nans},
                                   {"infinities", summary.infinities}});
}

/// Returns the files' paths.
std::vector<std::string> write_outputs(std::span<const TensorView> outputs,
                                       const std::string& folder) {
  StagedFiles files(folder);
  std::vector<std::string> paths;
  for (TensorView output : outputs) {
    std::optional<Tensor> widened;
    if (output.type() == DType::BFloat16) {
      print_warning(
          fmt::format(".npy has no bfloat16, so \"{}\" is saved as float32", output.name));
      output = widened.emplace(convert_safely(output, DType::Float32)).view();
    }
    const std::string_view data(static_cast<const char*>(output.data), output.bytes());
    paths.push_back(
        files.write(fmt::format("output_{}.npy", paths.size()), {npy_header(output), data}));
  }
  files.commit();
  return paths;
}

std::optional<Labels> labels_for(const Settings& settings) {
  if (!settings.labels) {
    return std::nullopt;
  }
  Labels labels = read_labels(*settings.labels);
  if (labels.encoding_is_guessed) {
    print_warning(fmt::format(
        "\"{}\" is not UTF-8 and was read as Windows-1252; if names look wrong, save it as UTF-8",
        *settings.labels));
  }
  return labels;
}

}  // namespace

Outcome run_command(const Settings& settings) {
  const std::optional<Labels> labels = labels_for(settings);
  Job job(settings, MissingInputs::Refuse);
  const Trace trace = job.trace();
  std::vector<TensorView> outputs;
  outputs.reserve(job.model().output_count());
  for (size_t i = 0; i < job.model().output_count(); ++i) {
    outputs.push_back(job.session().output(i));
  }
  const Outcome top = labels ? rank_classes(outputs, *labels) : Outcome{};
  const std::vector<std::string> paths = settings.output_dir
                                             ? write_outputs(outputs, *settings.output_dir)
                                             : std::vector<std::string>{};

  std::string text = job.inputs_text();
  std::vector<Json> items;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Summary summary = summarise(outputs[i]);
    text += output_text(outputs[i], summary);
    text += paths.empty() ? "" : fmt::format("  saved as {}\n", paths[i]);
    items.push_back(
        output_json(outputs[i], summary).with({{"file", paths.empty() ? Json() : paths[i]}}));
  }
  text += labels ? "\n" + top.text : "";

  const double plan_ms = trace.report["plan_ms"].number();
  const double run_ms = trace.report["total_ms"].number() - plan_ms;
  text += "\n" + trace.placement_text() + trace.devices_text();
  text += fmt::format("Took {} ms to load, {} ms to compile and {} ms for this first run.\n",
                      decimal_text(job.load_ms()), decimal_text(plan_ms), decimal_text(run_ms));
  return {text, trace.add_placement(Json::object({{"inputs", job.inputs_json()},
                                                  {"outputs", items},
                                                  {"top", top.json},
                                                  {"init_ms", job.load_ms()},
                                                  {"plan_ms", plan_ms},
                                                  {"run_ms", run_ms}}))};
}

}  // namespace tenon::tools
