// What the command line asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/pictures/picture_input.hpp"
#include "tools/tensors/tensor.hpp"
#include "tools/timing/timing.hpp"

namespace tenon::tools {

struct NamedShape {
  std::string name;  ///< Empty for a model's only input.
  Shape shape;
};

/// Where and how a model runs.
struct Placement {
  std::string backend = "cpu";
  uint32_t device = 0;
  bool strict = false;
  bool measures = true;
  std::string isolate = "auto";
  std::string new_sizes = "compile";
  std::optional<double> isolation_timeout_s;
  std::string precision = "auto";
  uint32_t threads = 0;
  std::string power = "auto";
  std::optional<std::string> memory_limit;
  std::vector<std::string> plugin_dirs;
  std::vector<std::pair<std::string, std::string>> plugin_options;
  std::vector<std::string> disabled_passes;
  std::optional<std::string> cache_dir;
  bool uses_cache = true;
  std::string params;  ///< A Paddle model's parameters, or empty for those beside it.
};

struct QuantizeSettings {
  std::string calibration;
  std::string output;
  std::string method;  ///< Empty for the default.
  std::optional<double> percentile;
  std::optional<double> max_error;
  bool corrects_bias = true;
};

struct ConformSettings {
  std::string plugin;  ///< A name or a path.
  uint32_t seed = 0;
  std::vector<std::string> filters;
  uint32_t shard = 1;  ///< From 1 to `shards`.
  uint32_t shards = 1;
  uint32_t jobs = 1;
  double timeout_s = 60;
  bool is_quick = false;
  bool only_lists = false;
  std::optional<std::string> expected_failures;
  std::optional<double> min_coverage;
  std::optional<std::string> junit_file;
};

struct Settings {
  std::string program;  ///< As it was typed.
  int verbosity = 0;
  Placement placement;
  double probe_timeout_s = 20;

  std::string model;
  std::vector<std::string>
      inputs;  ///< Each is [NAME=]FILE, which only the model's names can split.
  std::vector<NamedShape> shapes;
  PictureOptions pictures;

  std::optional<std::string> output_dir;
  std::optional<std::string> labels;
  std::string compiled_file;
  std::optional<std::string> target;
  Repetition repetition;
  bool fusion = false;
  std::optional<std::string> trace_file;
  std::optional<std::string> html_file;
  std::string against = "reference";
  std::optional<double> tolerance;
  double node_timeout_s = 60;
  bool audits = true;
  QuantizeSettings quantize;
  ConformSettings conform;
};

}  // namespace tenon::tools
