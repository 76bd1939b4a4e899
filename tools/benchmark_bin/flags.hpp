// Paddle Lite's flags. Only flags.cpp includes gflags.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/tensors/tensor.hpp"

namespace tenon::tools::benchmark {

/// Tenon's names for Paddle Lite's modes 0 to 3.
constexpr std::array<std::string_view, 4> kPowerModes{"high", "low", "full", "no-bind"};

/// The flags' values, checked. A path or list that was not given is empty.
struct Flags {
  std::string source;  ///< --uncombined_model_dir or --model_file.
  std::string param_file;
  std::string optimized_model_file;

  std::vector<Shape> input_shapes;
  std::vector<std::string> input_data_paths;  ///< None, or one for each shape.
  std::vector<std::string> input_data_types;
  std::string config_path;  ///< Only with a validation set.

  std::vector<std::string> output_data_paths;
  std::string result_path;
  bool shows_output_elements = false;
  bool profiles_operators = false;
  bool profiles_memory = false;

  size_t warmup = 0;
  size_t repeats = 1;
  double run_delay_s = 0;
  uint32_t threads = 1;
  std::string power;

  std::vector<std::string> backends;
  std::vector<std::string> nnadapter_devices;
  std::string cpu_precision;  ///< This and the next are "fp32" or "fp16".
  std::string gpu_precision;
  std::string opencl_cache_dir;
  std::string opencl_tune_mode;
};

/// Warns of each flag that was given and has no meaning, and throws UsageError for a wrong one.
/// Ends the process after --help, --version or a flag that gflags cannot parse.
Flags parse_flags(int count, char** arguments);

/// The parts between separators, without spaces round them. A last part that is empty is dropped.
std::vector<std::string> split_list(std::string_view text, char separator);

}  // namespace tenon::tools::benchmark
