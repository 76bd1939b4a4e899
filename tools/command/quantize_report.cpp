#include "tools/command/quantize_report.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

using quantize::LayerReport;
using quantize::Method;

const char* method_name(Method method) {
  return method == Method::MinMax ? "minmax" : method == Method::Mse ? "mse" : "percentile";
}

Json number_or_null(std::optional<double> value) {
  return value ? Json(*value) : Json();
}

std::string error_text(double error) {
  return fmt::format("{:.5f}", error);
}

Json layer_json(const LayerReport& layer) {
  const Json json = Json::object({{"name", layer.name},
                                  {"op", layer.op},
                                  {"precision", layer.int8 ? "int8" : "float"},
                                  {"error", layer.error},
                                  {"sensitivity", number_or_null(layer.sensitivity)}});
  if (!layer.int8) {
    return json.with({{"reason", layer.reason}});
  }
  return json.with({{"input_scale", double{layer.int8->input.scale}},
                    {"input_zero_point", layer.int8->input.zero_point},
                    {"input_error", layer.int8->input_error},
                    {"weight_error", layer.int8->weight_error}});
}

std::string layers_text(const quantize::Report& report) {
  Table table({"Layer", "Operator", "Precision", "Input range", ">Input", ">Weights", ">Result",
               report.kept_in_float > 0 ? ">Sensitivity" : "", ""});
  for (const LayerReport& layer : report.layers) {
    std::vector<std::string> cells{layer.name, layer.op, "float", "", "", ""};
    if (const auto& int8 = layer.int8) {
      cells = {layer.name,
               layer.op,
               "int8",
               fmt::format("{:.3g} to {:.3g}", int8->input.low(), int8->input.high()),
               error_text(int8->input_error),
               error_text(int8->weight_error)};
    }
    cells.insert(cells.end(),
                 {error_text(layer.error), layer.sensitivity ? error_text(*layer.sensitivity) : "",
                  layer.reason});
    table.add(std::move(cells));
  }
  return "Relative errors on the samples. A result's includes what it inherits.\n" + table.text();
}

std::string summary_text(const Quantization& done) {
  const quantize::Report& report = done.report;
  const auto in_int8 = std::ranges::count_if(
      report.layers, [](const LayerReport& layer) { return layer.int8.has_value(); });
  std::string text = fmt::format("Quantized {} of {}, with {} ranges from {}.\n", in_int8,
                                 counted(report.layers.size(), "layer"),
                                 method_name(done.recipe.method), counted(done.samples, "sample"));
  if (report.kept_in_float > 0) {
    text += fmt::format("Kept {} in float to meet --max-error {:g}; with none the error is {}.\n",
                        counted(report.kept_in_float, "layer"), *done.recipe.max_error,
                        error_text(report.all_int8_error));
  }
  return text +
         fmt::format("Wrote {} ({}).\n", done.file, bytes_text(static_cast<double>(done.bytes)));
}

}  // namespace

Outcome describe(const Quantization& done) {
  const quantize::Recipe& recipe = done.recipe;
  const quantize::Report& report = done.report;
  std::vector<Json> layers(report.layers.size());
  std::ranges::transform(report.layers, layers.begin(), layer_json);

  Table table({"Output", ">Error"});
  std::vector<Json> outputs;
  for (const quantize::OutputReport& output : report.outputs) {
    table.add({output.name, error_text(output.error)});
    outputs.push_back(Json::object({{"name", output.name}, {"error", output.error}}));
  }
  return {layers_text(report) + "\n" + table.text() + "\n" + summary_text(done),
          Json::object({{"file", done.file},
                        {"bytes", done.bytes},
                        {"samples", done.samples},
                        {"method", method_name(recipe.method)},
                        {"percentile",
                         recipe.method == Method::Percentile ? Json(recipe.percentile) : Json()},
                        {"layers", layers},
                        {"outputs", outputs},
                        {"output_error", report.error},
                        {"max_error", number_or_null(recipe.max_error)},
                        {"kept_in_float", report.kept_in_float},
                        {"all_int8_error", report.all_int8_error},
                        {"warnings", report.warnings}})};
}

}  // namespace tenon::tools
