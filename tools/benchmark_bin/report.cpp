#include "tools/benchmark_bin/report.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "tools/benchmark_bin/backend_info.hpp"
#include "tools/benchmark_bin/device_info.hpp"
#include "tools/benchmark_bin/text_values.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools::benchmark {
namespace {

std::string output_text(size_t index, const TensorView& output, bool shows_elements) {
  const size_t count = output.count();
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += static_cast<double>(element(output, i));
  }
  const double mean = sum / static_cast<double>(count);
  double squares = 0;
  for (size_t i = 0; i < count; ++i) {
    squares += std::pow(static_cast<double>(element(output, i)) - mean, 2);
  }
  const double deviation = std::sqrt(squares / static_cast<double>(count));

  std::string text = fmt::format("\n--- output tensor {} ---\noutput shape(NCHW): ", index);
  for (const int64_t extent : output.extents()) {
    text += fmt::format("{} ", extent);
  }
  text += fmt::format(
      "\noutput tensor {0} elem num: {1}\noutput tensor {0} mean value: {2}\n"
      "output tensor {0} standard deviation: {3}\n",
      index, count, element_text(mean, DType::Float64), element_text(deviation, DType::Float64));
  for (size_t i = 0; shows_elements && i < count; ++i) {
    text += fmt::format("out[{}][{}]:{}\n", index, i, short_text(output, i));
  }
  return text;
}

std::string shapes_text(const std::vector<Shape>& shapes) {
  std::vector<std::string> texts;
  for (const Shape& shape : shapes) {
    std::string& text = texts.emplace_back(shape.empty() ? "" : shape_text(shape));
    std::ranges::replace(text, 'x', ',');
  }
  return join(texts, ":");
}

std::string model_info(const Flags& flags, const std::string& optimized_model,
                       const std::string& data, const std::vector<Tensor>& outputs) {
  std::string text = fmt::format(
      "optimized_model_file: {}\ninput_data_path: {}\ninput_shape: {}\noutput tensor num: {}",
      optimized_model, data.empty() ? "All 1.f" : data, shapes_text(flags.input_shapes),
      outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    text += output_text(i, outputs[i].view(), flags.shows_output_elements);
  }
  return text;
}

std::string runtime_info(const Flags& flags, const Trace& trace) {
  const auto* mode = std::ranges::find(kPowerModes, trace.report["power"]["mode"].text());
  const std::string delay =
      flags.run_delay_s > 0 ? fmt::format("run_delay(sec): {:.3g}\n", flags.run_delay_s) : "";
  return fmt::format(
      "benchmark_bin version: tenon-{}\nthreads: {}\npower_mode: {}\nwarmup: {}\nrepeats: {}\n"
      "{}result_path: {}\n",
      tenon_version(), trace.report["threads"].count(), mode - kPowerModes.begin(), flags.warmup,
      flags.repeats, delay, flags.result_path);
}

std::string figure(std::string_view name, double value) {
  return fmt::format("{:<5} = {:<12.3f}\n", name, value);
}

std::string perf_info(const Flags& flags, const Measurement& measured) {
  const Statistics& ms = measured.repeats_ms;
  std::string text = "Time(unit: ms):\n" + figure("init", measured.init_ms) +
                     figure("first", measured.first_ms) + figure("min", ms.min) +
                     figure("max", ms.max) + figure("avg", ms.mean);
  if (flags.profiles_memory) {
    constexpr double kMebibyte = 1024 * 1024;
    text += "\nMemory Usage(unit: MB):\n" +
            figure("init", static_cast<double>(measured.init_bytes) / kMebibyte) +
            figure("peak", static_cast<double>(measured.peak_bytes) / kMebibyte);
  }
  return text;
}

std::string op_time_info(const Profile& profile) {
  Table table({">median ms", "operators", "plugin", "kernel", "step"});
  for (const auto& [step, time] : profile.steps) {
    table.add(
        {fmt::format("{:.3f}", time.ms), step.ops_text(), step.backend, step.kernel, step.name});
  }
  return table.text();
}

}  // namespace

std::string section(std::string_view name, std::string_view lines) {
  return fmt::format("\n======= {} Info =======\n{}", name, lines);
}

std::string report(const Flags& flags, const BackendChoice& choice,
                   const std::string& optimized_model, const Measurement& measurement,
                   const std::optional<ValidationSet>& validation) {
  const std::string data = validation ? validation->list_path() : join(flags.input_data_paths, ":");
  std::string text = section("Device", device_info(measurement.trace));
  text += section("Model", model_info(flags, optimized_model, data, measurement.outputs));
  text += section("Runtime", runtime_info(flags, measurement.trace));
  text += section("Backend", backend_info(flags, choice, measurement.trace));
  if (validation) {
    text += section("Accurancy", validation->text());
  }
  // Perf Info stays last, where `tail` finds it.
  if (measurement.profile) {
    text += section("Op Time", op_time_info(*measurement.profile));
  }
  return text + section("Perf", perf_info(flags, measurement));
}

}  // namespace tenon::tools::benchmark
