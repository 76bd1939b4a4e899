#include "tools/benchmark_bin/flags.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <initializer_list>

#include <fmt/core.h>
#include <gflags/gflags.h>

#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/option_values.hpp"
#include "tools/command/text.hpp"

// The names, types and defaults are Paddle Lite's.
DEFINE_string(uncombined_model_dir, "", "A folder that holds the model, in any layout");
DEFINE_string(model_file, "", "The model's file: Paddle, ONNX or .tenon");
DEFINE_string(param_file, "", "The parameters of a Paddle model");
DEFINE_string(optimized_model_file, "",
              "Alone, the optimized model to run. With a source model, where to save it");
DEFINE_string(input_shape, "", "Each input's extents, such as 1,3,224,224:1,2");
DEFINE_string(input_data_path, "", "A text file for each input, joined by colons; or else ones");
DEFINE_string(input_data_type, "", "Each input's type, joined by colons; checked with the model's");
DEFINE_string(output_data_path, "", "A text file to write for each output, joined by colons");
DEFINE_bool(show_output_elem, false, "Print every element of the outputs");
DEFINE_string(validation_set, "", "Any name, to classify the pictures that --config_path lists");
DEFINE_string(config_path, "", "The validation set's configuration file");

DEFINE_int32(warmup, 0, "Runs that min, max and avg leave out");
DEFINE_int32(repeats, 1, "Runs that min, max and avg are taken over");
DEFINE_double(run_delay, -1.0, "Seconds to wait between runs, if positive");
DEFINE_int32(threads, 1, "The number of threads");
DEFINE_int32(power_mode, 0, "0 or 4: big cores; 1 or 5: little cores; 2: all cores; 3: unbound");
DEFINE_string(result_path, "", "A file that receives the report too");

DEFINE_string(backend, "", "With commas: arm, x86, opencl, x86_opencl, nnadapter or a plugin");
DEFINE_string(cpu_precision, "fp32", "fp32 or fp16");
DEFINE_string(gpu_precision, "fp16", "fp32, fp16 or auto");
DEFINE_string(opencl_cache_dir, "", "The folder for built kernels and tuning results");
DEFINE_string(opencl_kernel_cache_file, "paddle_lite_opencl_kernel.bin", "Has no effect");
DEFINE_string(opencl_tuned_file, "paddle_lite_opencl_tuned.params", "Has no effect");
DEFINE_string(opencl_tune_mode, "normal", "none, rapid, normal or exhaustive");
DEFINE_string(nnadapter_device_names, "", "With commas: qualcomm_qnn, intel_openvino or a plugin");
DEFINE_string(nnadapter_context_properties, "", "Has no effect");

DEFINE_bool(enable_op_time_profile, false, "Report each step's time, from further runs");
DEFINE_bool(enable_memory_profile, false, "Report the most memory that was resident");
DEFINE_int32(memory_check_interval_ms, 5, "Has no effect");

DECLARE_bool(help);

namespace tenon::tools::benchmark {
namespace {

constexpr const char* kUsage =
    "Times a model in Tenon, with the flags and the report of Paddle Lite's benchmark_bin.\n\n"
    "  benchmark_bin MODEL --input_shape=1,3,224,224 --backend=arm [FLAG]...\n\n"
    "MODEL is one of:\n"
    "  --uncombined_model_dir=FOLDER\n"
    "  --model_file=FILE --param_file=FILE\n"
    "  --optimized_model_file=FILE\n";

void print_help() {
  fmt::print("{}\nFlags:\n", kUsage);
  std::vector<gflags::CommandLineFlagInfo> all;
  gflags::GetAllFlags(&all);
  for (const gflags::CommandLineFlagInfo& flag : all) {
    if (flag.filename == __FILE__) {
      fmt::print("  --{}={}\n      {}\n", flag.name, flag.default_value, flag.description);
    }
  }
}

void read_command_line(int count, char** arguments) {
  gflags::SetUsageMessage(kUsage);
  gflags::SetVersionString(fmt::format("Tenon {}", tenon_version()));

  // gflags refuses a flag by calling exit(1), and here that status means a failure.
  static bool is_parsing = true;
  std::atexit([] {
    if (is_parsing) {
      std::_Exit(kWrongUsage);
    }
  });
  gflags::ParseCommandLineNonHelpFlags(&count, &arguments, true);
  is_parsing = false;

  if (FLAGS_help) {
    print_help();
    std::exit(0);
  }
  gflags::HandleCommandLineHelpFlags();
  for (int i = 1; i < count; ++i) {
    print_warning(fmt::format("\"{}\" is no flag, and is ignored; write a value as --FLAG=VALUE",
                              arguments[i]));
  }
}

void warn_if_given(std::initializer_list<const char*> names, std::string_view reason) {
  for (const char* name : names) {
    const gflags::CommandLineFlagInfo flag = gflags::GetCommandLineFlagInfoOrDie(name);
    if (!flag.is_default && !flag.current_value.empty()) {
      print_warning(fmt::format("--{} has no effect: {}", name, reason));
    }
  }
}

/// Paddle Lite runs on with `fallback` after a value that it does not know, so scripts may hold
/// one.
std::string one_of(const char* name, const std::string& value,
                   const std::vector<std::string>& choices, const std::string& fallback) {
  if (std::ranges::count(choices, value) > 0) {
    return value;
  }
  print_warning(fmt::format("--{} takes {}, not \"{}\"; using {}", name, join(choices, " or "),
                            value, fallback));
  return fallback;
}

void read_model(Flags& flags) {
  flags.optimized_model_file = FLAGS_optimized_model_file;
  if (!FLAGS_uncombined_model_dir.empty()) {
    if (!FLAGS_model_file.empty() && !FLAGS_param_file.empty()) {
      throw UsageError(
          "--uncombined_model_dir and --model_file with --param_file both name a model; give one");
    }
    warn_if_given({"model_file", "param_file"}, "--uncombined_model_dir names the model");
    flags.source = FLAGS_uncombined_model_dir;
    return;
  }
  flags.source = FLAGS_model_file;
  flags.param_file = FLAGS_param_file;
  if (flags.source.empty() && !flags.param_file.empty()) {
    throw UsageError("--param_file needs --model_file, which names the model that it belongs to");
  }
  if (flags.source.empty() && flags.optimized_model_file.empty()) {
    throw UsageError(
        "no model is named; give --uncombined_model_dir, --model_file with --param_file, or "
        "--optimized_model_file");
  }
}

std::vector<Shape> read_shapes() {
  const OptionValue flag{"--input_shape", FLAGS_input_shape};
  constexpr std::string_view kForm =
      "each input's extents, with commas within a shape and colons between, such as 1,3,224,224";
  std::vector<Shape> shapes;
  for (const std::string& text : split_list(flag.name(kForm), ':')) {
    Shape& shape = shapes.emplace_back();
    for (const std::string& extent : split_list(text, ',')) {
      try {
        shape.push_back(OptionValue{"", extent}.integer(0, INT32_MAX));
      } catch (const UsageError&) {
        flag.refuse(kForm);
      }
    }
  }
  return shapes;
}

void read_data(Flags& flags) {
  flags.input_shapes = read_shapes();
  flags.output_data_paths = split_list(FLAGS_output_data_path, ':');
  if (!FLAGS_validation_set.empty()) {
    if (FLAGS_config_path.empty()) {
      throw UsageError("--validation_set needs --config_path, the file that describes the set");
    }
    warn_if_given({"input_data_path", "input_data_type"}, "the validation set gives the input");
    flags.config_path = FLAGS_config_path;
    return;
  }
  warn_if_given({"config_path"}, "it goes with --validation_set");
  flags.input_data_types = split_list(FLAGS_input_data_type, ':');
  flags.input_data_paths = split_list(FLAGS_input_data_path, ':');
  if (const size_t files = flags.input_data_paths.size();
      files != 0 && files != flags.input_shapes.size()) {
    throw UsageError(fmt::format(
        "--input_data_path has {} but --input_shape has {}; give one of each for every input, "
        "joined by colons",
        counted(files, "file"), counted(flags.input_shapes.size(), "shape")));
  }
}

int at_least(const char* name, int value, int least) {
  if (value < least) {
    print_warning(fmt::format("--{}={} is taken as {}", name, value, least));
  }
  return std::max(value, least);
}

void read_runs(Flags& flags) {
  const auto whole = [](const char* name, int value, uint32_t least, uint32_t most) {
    return OptionValue{name, std::to_string(value)}.integer(least, most);
  };
  flags.repeats = whole("--repeats", FLAGS_repeats, 1, INT32_MAX);
  flags.warmup = at_least("warmup", FLAGS_warmup, 0);
  flags.threads = at_least("threads", FLAGS_threads, 1);

  constexpr double kDay = 86400;
  if (std::isnan(FLAGS_run_delay) || FLAGS_run_delay > kDay) {
    OptionValue{"--run_delay", fmt::format("{}", FLAGS_run_delay)}.refuse("seconds, up to a day");
  }
  flags.run_delay_s = std::max(FLAGS_run_delay, 0.0);
  if (flags.run_delay_s >= 10) {
    print_warning(fmt::format(
        "--run_delay waits {:g} seconds, as Paddle Lite documents it; its program waits that many "
        "milliseconds",
        flags.run_delay_s));
  }

  const uint32_t mode = whole("--power_mode", FLAGS_power_mode, 0, 5);
  flags.power = kPowerModes[mode % kPowerModes.size()];
  if (mode >= kPowerModes.size()) {
    print_warning(fmt::format(
        "--power_mode={} runs as {}: threads are bound to the whole cluster, and the system rather "
        "than Tenon moves them among its cores",
        mode, mode % kPowerModes.size()));
  }
}

void read_backends(Flags& flags) {
  flags.backends = OptionValue{"--backend", FLAGS_backend}.list(
      "a list of arm, x86, opencl, x86_opencl or nnadapter, such as opencl,arm");
  const auto lists = [&](const char* name) { return std::ranges::count(flags.backends, name) > 0; };
  flags.cpu_precision = one_of("cpu_precision", FLAGS_cpu_precision, {"fp32", "fp16"}, "fp32");
  const std::string gpu =
      one_of("gpu_precision", FLAGS_gpu_precision, {"fp32", "fp16", "auto"}, "fp16");
  flags.gpu_precision = gpu == "auto" ? "fp16" : gpu;

  if (lists("opencl") || lists("x86_opencl")) {
    flags.opencl_cache_dir = FLAGS_opencl_cache_dir;
    flags.opencl_tune_mode = one_of("opencl_tune_mode", FLAGS_opencl_tune_mode,
                                    {"none", "rapid", "normal", "exhaustive"}, "none");
  } else {
    warn_if_given({"gpu_precision", "opencl_cache_dir", "opencl_tune_mode"},
                  "--backend does not list opencl");
  }
  warn_if_given({"opencl_kernel_cache_file", "opencl_tuned_file"},
                "Tenon names the entries of its cache itself, and models can share one folder");

  if (lists("nnadapter")) {
    flags.nnadapter_devices = split_list(FLAGS_nnadapter_device_names, ',');
  } else {
    warn_if_given({"nnadapter_device_names"}, "--backend does not list nnadapter");
  }
  warn_if_given({"nnadapter_context_properties"},
                "Tenon's plugins have options of their own, which `tenon bench -O` sets");
}

}  // namespace

Flags parse_flags(int count, char** arguments) {
  read_command_line(count, arguments);
  Flags flags;
  read_model(flags);
  read_data(flags);
  read_runs(flags);
  read_backends(flags);
  flags.result_path = FLAGS_result_path;
  flags.shows_output_elements = FLAGS_show_output_elem;
  flags.profiles_operators = FLAGS_enable_op_time_profile;
  flags.profiles_memory = FLAGS_enable_memory_profile;
  warn_if_given({"memory_check_interval_ms"},
                "the system keeps the exact peak, so nothing is sampled");
  return flags;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    std::string& part = parts.emplace_back(text.substr(0, end));
    part.erase(part.find_last_not_of(" \t") + 1);
    part.erase(0, part.find_first_not_of(" \t"));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

}  // namespace tenon::tools::benchmark
