#include "tools/command/arguments.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <tuple>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

namespace tenon::tools {
namespace {

using Value = const OptionValue&;

constexpr double kLargest = std::numeric_limits<double>::max();

/// Declares options under one heading of a command's help.
class Section {
 public:
  Section(CLI::App& command, const char* heading) : command_(&command), heading_(heading) {}

  /// The option may be repeated; `take` gets each value in turn.
  void option(const std::string& names, const char* form, const char* help,
              const std::function<void(Value)>& take) const {
    const auto take_all = [name = names.substr(0, names.find(',')),
                           take](const CLI::results_t& texts) {
      for (const std::string& text : texts) {
        take({name, text});
      }
      return true;
    };
    command_->add_option(names, take_all, help)->type_name(form)->take_all()->group(heading_);
  }

  void flag(const char* names, const char* help, const std::function<void()>& take) const {
    const auto take_each = [take](int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        take();
      }
    };
    command_->add_flag_function(names, take_each, help)->disable_flag_override()->group(heading_);
  }

  CLI::Option* argument(const char* name, const char* help, std::string& text) const {
    const auto take = [&text](const CLI::results_t& texts) {
      text = texts.front();
      return true;
    };
    return command_->add_option(name, take, help);
  }

  Section beside(const char* heading) const { return {*command_, heading}; }

 private:
  CLI::App* command_;
  const char* heading_;
};

void add_input_options(const Section& section, Settings& settings) {
  section.option("-i,--input", "[NAME=]FILE",
                 "A .npy, ONNX .pb, PNG or JPEG file; by name, or\nelse in the model's order",
                 [&](Value value) { settings.inputs.push_back(value.text); });
  section.option(
      "--shape", "NAME=1,3,224,224",
      "The size of a dynamic input whose file is a\npicture, or that the command makes up",
      [&](Value value) { settings.shapes.push_back(value.shape()); });
}

void add_plugin_dir_option(const Section& section, Placement& placement) {
  section.option("--plugin-dir", "DIR", "Look for plugins here first",
                 [&](Value value) { placement.plugin_dirs.push_back(value.text); });
}

/// How a plugin is found and opened.
void add_opening_options(const Section& section, Placement& placement) {
  section.option("--device", "N", "Which of a plugin's devices (default: 0)",
                 [&](Value value) { placement.device = value.integer(0, 65535); });
  section.option("--precision", "auto|fp32|fp16", "fp16 permits half precision where it is faster",
                 [&](Value value) {
                   if (value.text != "auto" && value.text != "fp32" && value.text != "fp16") {
                     value.refuse("auto, fp32 or fp16");
                   }
                   placement.precision = value.text;
                 });
  section.option("-O", "PLUGIN.KEY=VALUE", "A plugin's option; `tenon plugins` lists them",
                 [&](Value value) { placement.plugin_options.push_back(value.plugin_option()); });
  add_plugin_dir_option(section, placement);
  section.option("--cache-dir", "DIR",
                 "Where compiled kernels and tuning are kept\n(default: $TENON_CACHE_DIR, or "
                 "else\n~/.cache/tenon/backends)",
                 [&](Value value) { placement.cache_dir = value.name("a folder"); });
  section.flag("--no-cache", "Neither read nor write that cache",
               [&] { placement.uses_cache = false; });
}

void add_backend_options(const Section& section, Placement& placement) {
  section.option("--backend", "LIST",
                 "Plugins in order of preference, or cpu (the\ndefault), gpu or npu; what they "
                 "decline goes\nto cpu, then reference. auto places by cost",
                 [&](Value value) { placement.backend = value.text; });
  section.flag("--strict", "Fail unless every node runs on those listed",
               [&] { placement.strict = true; });
  section.flag("--no-measure", "With auto: go by the plugins' costs alone",
               [&] { placement.measures = false; });
  section.option("--new-sizes", "compile|fallback",
                 "For sizes that a .tenon file has no program for:\ncompile now (the default), or "
                 "use the next backend",
                 [&](Value value) {
                   if (value.text != "compile" && value.text != "fallback") {
                     value.refuse("compile or fallback");
                   }
                   placement.new_sizes = value.text;
                 });
  section.option("--memory-limit", "SIZE",
                 "Fail rather than hold more, such as 512M\n(default: the machine's memory)",
                 [&](Value value) { placement.memory_limit = value.size(); });
  section.flag("--isolate", "Run the listed plugins in a helper process",
               [&] { placement.isolate = "true"; });
  section.flag("--no-isolate", "Keep even an NPU's plugin in this process",
               [&] { placement.isolate = "false"; });
  section.option("--isolate-timeout", "SECONDS", "When an isolated plugin counts as hung",
                 [&](Value value) {
                   placement.isolation_timeout_s = value.number(0.01, 1e6, "a time in seconds");
                 });
  section.option("--threads", "N",
                 "The most threads to use (default: 0, one for\neach core of the power mode)",
                 [&](Value value) { placement.threads = value.integer(0, 65535); });
  section.option("--power", "MODE",
                 "high (big cores), low (little cores), full (both),\nno-bind, or auto (the "
                 "default): high on phones\nand boards with little cores, else no-bind",
                 [&](Value value) {
                   constexpr std::array kModes{"auto", "high", "low", "full", "no-bind"};
                   if (std::ranges::count(kModes, value.text) == 0) {
                     value.refuse("auto, high, low, full or no-bind");
                   }
                   placement.power = value.text;
                 });
  section.option("--disable", "PASS",
                 "Turn off graph passes, or `all`. Kinds of fusion:\n"
                 "fusion (the plugins' own), recognize_activations,\n"
                 "recognize_norms, recognize_attention,\n"
                 "merge_projections, fold_batch_norm",
                 [&](Value value) { placement.disabled_passes.push_back(value.text); });
  add_opening_options(section, placement);
}

void add_picture_options(const Section& section, PictureOptions& pictures) {
  section.option("--resize", "crop|stretch",
                 "Keep the proportions and crop the centre (the\ndefault), or stretch to fit",
                 [&](Value value) {
                   if (value.text != "crop" && value.text != "stretch") {
                     value.refuse("crop or stretch");
                   }
                   pictures.stretch = value.text == "stretch";
                 });
  section.option("--crop-fraction", "F", "How much the crop keeps (default: 0.875)",
                 [&](Value value) {
                   pictures.crop_fraction = value.number(0.1, 1, "a number from 0.1 to 1");
                 });
  section.option("--scale", "S", "Multiplies pixels of 0 to 255 (default: 1/255)",
                 [&](Value value) {
                   pictures.scale = value.number(-kLargest, kLargest, "a number, such as 1/255");
                 });
  section.option("--mean", "M[,M,M]", "Then subtracted (default: 0.485,0.456,0.406)",
                 [&](Value value) { pictures.mean = value.channel_numbers(false); });
  section.option("--std", "S[,S,S]", "Then divides (default: 0.229,0.224,0.225)",
                 [&](Value value) { pictures.deviation = value.channel_numbers(true); });
  section.flag("--bgr", "Blue comes first, in --mean and --std too", [&] { pictures.bgr = true; });
}

void add_run_options(const Section& section, Settings& settings) {
  section.option("-o,--output", "DIR", "Write the outputs as DIR/output_K.npy",
                 [&](Value value) { settings.output_dir = value.name("a folder"); });
  section.option("--labels", "FILE", "Class names, one a line: show the top five",
                 [&](Value value) { settings.labels = value.text; });
}

void add_timing_options(const Section& section, Settings& settings) {
  section.option("--warmup", "N", "Untimed runs after the first (default: 2)",
                 [&](Value value) { settings.repetition.warmup = value.integer(0, 10'000'000); });
  section.option("--repeats", "N", "Timed runs (default: 2 seconds' worth, 5 to 1000)",
                 [&](Value value) { settings.repetition.repeats = value.integer(1, 10'000'000); });
}

void add_profile_options(const Section& section, Settings& settings) {
  section.flag("--fusion", "Time each fusion against its separate parts",
               [&] { settings.fusion = true; });
  section.option("--trace", "FILE", "Write one run as a trace that Perfetto opens",
                 [&](Value value) { settings.trace_file = value.name("a file"); });
  section.option("--html", "FILE", "Write the profile as one self-contained page",
                 [&](Value value) { settings.html_file = value.name("a file"); });
  add_timing_options(section, settings);
}

void add_diff_options(const Section& section, Settings& settings) {
  section.option("--against", "BACKEND", "What to compare with (default: reference)",
                 [&](Value value) { settings.against = value.text; });
  section.option("--timeout", "SECONDS", "A plugin's time for one node (default: 60)",
                 [&](Value value) {
                   settings.node_timeout_s = value.number(0.001, 86400, "a time in seconds");
                 });
  section.flag("--no-audit", "Do not first run each node alone between guards",
               [&] { settings.audits = false; });
  section.option(
      "--tolerance", "T",
      "The relative L2 error allowed (default: 1e-4,\n1e-2 in half precision, 5e-2 if quantized)",
      [&](Value value) {
        settings.tolerance = value.number(0, kLargest, "a number of 0 or more");
      });
}

std::string tenon_file_name(Value value) {
  if (!value.text.ends_with(".tenon")) {
    value.refuse("a name that ends in .tenon");
  }
  return value.text;
}

void add_compile_options(const Section& section, Settings& settings) {
  section.option("-o,--output", "FILE.tenon",
                 "The file to write. Repeat --shape to compile for\nseveral sizes of an input",
                 [&](Value value) { settings.compiled_file = tenon_file_name(value); });
  section.option("--target", "CHIP", "Compile for an absent chip, if the backend can",
                 [&](Value value) { settings.target = value.name("a chip's name"); });
}

void add_quantize_options(const Section& section, Settings& settings) {
  QuantizeSettings& quantize = settings.quantize;
  section.option("--calibration", "DIR",
                 "Typical inputs: pictures or .npy files, or for\nseveral inputs a folder for each "
                 "sample",
                 [&](Value value) { quantize.calibration = value.text; });
  section.option("-o,--output", "FILE.tenon", "The file to write",
                 [&](Value value) { quantize.output = tenon_file_name(value); });
  section.option(
      "--method", "NAME", "How ranges are chosen: mse (the default),\nminmax or percentile",
      [&](Value value) {
        if (value.text != "mse" && value.text != "minmax" && value.text != "percentile") {
          value.refuse("mse, minmax or percentile");
        }
        quantize.method = value.text;
      });
  section.option(
      "--percentile", "P", "Where that method ends a range (default: 99.99)",
      [&](Value value) { quantize.percentile = value.number(50, 100, "a number from 50 to 100"); });
  section.option("--max-error", "E",
                 "Keep the most sensitive layers in float until\nno output's relative error is "
                 "above E",
                 [&](Value value) {
                   quantize.max_error = value.number(0, kLargest, "a number of 0 or more");
                 });
  section.flag("--no-bias-correction", "Leave the biases as they are",
               [&] { quantize.corrects_bias = false; });
}

void add_plugins_options(const Section& section, Settings& settings) {
  add_plugin_dir_option(section, settings.placement);
  section.option("--timeout", "SECONDS", "How long a plugin may take to load (default: 20)",
                 [&](Value value) {
                   settings.probe_timeout_s = value.number(0.001, 86400, "a time in seconds");
                 });
}

void add_case_options(const Section& section, ConformSettings& conform) {
  section.flag("--quick", "Some hundreds of cases rather than thousands",
               [&] { conform.is_quick = true; });
  section.option("--filter", "GLOB[,GLOB]", "Only these cases, such as 'results/Conv/*'",
                 [&](Value value) {
                   for (const std::string& glob : value.list("a pattern, such as '*/Conv/*'")) {
                     conform.filters.push_back(glob);
                   }
                 });
  section.option("--shard", "K/N", "Only the Kth of N parts, counting from 1",
                 [&](Value value) { std::tie(conform.shard, conform.shards) = value.shard(); });
  section.option("--seed", "N", "Draw other shapes and data (default: 0)",
                 [&](Value value) { conform.seed = value.integer(0, UINT32_MAX); });
  section.flag("--list", "Name the cases, and run none", [&] { conform.only_lists = true; });
}

void add_conform_options(const Section& section, Settings& settings) {
  ConformSettings& conform = settings.conform;
  section.argument("PLUGIN", "A plugin's name, or the path of its library", conform.plugin);
  add_case_options(section.beside("Cases"), conform);
  add_opening_options(section.beside("The plugin"), settings.placement);
  section.option("--target", "CHIP", "Only compile, for an absent chip",
                 [&](Value value) { settings.target = value.name("a chip's name"); });
  section.option(
      "--timeout", "SECONDS", "The plugin's time for one case (default: 60)",
      [&](Value value) { conform.timeout_s = value.number(0.001, 86400, "a time in seconds"); });
  section.option("-j,--jobs", "N", "Processes that run cases at once (default: 1)",
                 [&](Value value) { conform.jobs = value.integer(1, 256); });
  section.option("--expected-failures", "FILE", "Cases that may fail: a name or a glob a line",
                 [&](Value value) { conform.expected_failures = value.name("a file"); });
  section.option("--min-coverage", "PERCENT", "Fail if the plugin takes fewer of the cases",
                 [&](OptionValue value) {
                   value.text.resize(value.text.size() - (value.text.ends_with('%') ? 1 : 0));
                   conform.min_coverage = value.number(0, 100, "a number from 0 to 100");
                 });
  section.option("--junit", "FILE", "Write the results as JUnit XML",
                 [&](Value value) { conform.junit_file = value.name("a file"); });
  section.option("--html", "FILE", "Write them as one self-contained page",
                 [&](Value value) { settings.html_file = value.name("a file"); });
}

struct Subcommand {
  const char* name;
  const char* summary;
  const char* example;
  Command command;
  void (*add_options)(const Section&, Settings&);
  bool takes_model = true;
};

constexpr std::array<Subcommand, 9> kSubcommands{{
    {"run", "Run a model once and summarise its outputs",
     "resnet50.onnx -i cat.jpg --labels classes.txt", run_command, add_run_options},
    {"bench", "Time whole runs", "model.onnx --shape image=1,3,224,224 --threads 2", bench_command,
     add_timing_options},
    {"explain", "Show what runs where, and why not elsewhere", "resnet50.onnx", explain_command,
     nullptr},
    {"profile", "Time each step and each operator", "resnet50.onnx --threads 1", profile_command,
     add_profile_options},
    {"diff", "Compare two backends layer by layer", "resnet50.onnx -i cat.jpg --backend cpu",
     diff_command, add_diff_options},
    {"compile", "Save a model as a .tenon file, which loads quickly",
     "resnet50.onnx -o resnet50.tenon --shape 1,3,224,224", compile_command, add_compile_options},
    {"quantize", "Make an int8 model, and report what it costs in accuracy",
     "resnet50.onnx --calibration photos -o resnet50.tenon", quantize_command,
     add_quantize_options},
    {"plugins", "List the plugins, their devices and options", "--plugin-dir vendor/lib",
     plugins_command, add_plugins_options, false},
    {"conform", "Test a plugin against the reference and the contract",
     "build/libtenon_acme.so --quick --html report.html", conform_command, add_conform_options,
     false},
}};

void add_subcommand(CLI::App& app, const Subcommand& subcommand, Settings& settings) {
  CLI::App& command = *app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands");
  command.footer(fmt::format("Example: tenon {} {}", subcommand.name, subcommand.example));

  const Section general(command, "Options");
  if (subcommand.add_options != nullptr) {
    subcommand.add_options(general, settings);
  }
  // main looks for this flag itself, since it also applies when parsing fails.
  general.flag("--json", "Print one JSON object and nothing else", [] {});
  general.flag("-v,--verbose", "Show the log; twice for more", [&] { ++settings.verbosity; });

  if (subcommand.takes_model) {
    general
        .argument("MODEL", "An ONNX, Paddle or .tenon file, or a folder with one", settings.model)
        ->required();
    general.option("--params", "FILE", "A Paddle model's parameters, if they have no\nusual name",
                   [&](Value value) { settings.placement.params = value.name("a file"); });
    add_input_options({command, "Inputs"}, settings);
    add_backend_options({command, "Backends"}, settings.placement);
    add_picture_options({command, "Pictures"}, settings.pictures);
  }
}

[[noreturn]] void refuse_usage(const CLI::App& app, const std::string& complaint) {
  if (!app.get_subcommands().empty()) {
    throw UsageError(fmt::format("{}\nFor the options, run: tenon {} --help", complaint,
                                 app.get_subcommands().front()->get_name()));
  }
  const std::vector<std::string> unknown = app.remaining();
  std::string message =
      unknown.empty() ? "name a command" : fmt::format("\"{}\" is not a command", unknown.front());
  for (const Subcommand& subcommand : kSubcommands) {
    message += fmt::format("\n  tenon {:<8} {}", subcommand.name, subcommand.summary);
  }
  throw UsageError(message);
}

}  // namespace

Invocation parse_arguments(int count, const char* const* arguments) {
  Invocation invocation;
  invocation.settings.program = count > 0 ? arguments[0] : "tenon";
  CLI::App app("Tenon runs neural networks, through backends that are plugins.", "tenon");
  app.get_formatter()->column_width(31);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->label("REQUIRED", "");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", tenon_version(), "Show the version");
  app.footer("For a command's options, run: tenon COMMAND --help");
  app.require_subcommand(1);
  for (const Subcommand& subcommand : kSubcommands) {
    add_subcommand(app, subcommand, invocation.settings);
  }

  try {
    app.parse(count, arguments);
  } catch (const CLI::CallForHelp&) {
    return {.answer = {app.help(), Json::object({{"help", app.help()}})}};
  } catch (const CLI::CallForVersion&) {
    return {.answer = {fmt::format("tenon {}\n", tenon_version()),
                       Json::object({{"version", tenon_version()}})}};
  } catch (const CLI::ExtrasError&) {
    const std::string extra = app.remaining(true).front();
    if (!app.remaining().empty()) {
      refuse_usage(app, fmt::format("the command must come first, before {}", extra));
    }
    refuse_usage(app, extra.starts_with('-')
                          ? fmt::format("there is no option {}", extra)
                          : fmt::format("\"{}\" is one argument too many; each input needs its "
                                        "own -i, and a path with spaces needs quotes",
                                        extra));
  } catch (const std::runtime_error& error) {
    refuse_usage(app, error.what());
  }
  for (const Subcommand& subcommand : kSubcommands) {
    if (app.got_subcommand(subcommand.name)) {
      invocation.command = subcommand.command;
    }
  }
  return invocation;
}

}  // namespace tenon::tools
