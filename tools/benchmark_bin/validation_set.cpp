#include "tools/benchmark_bin/validation_set.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "tools/benchmark_bin/text_values.hpp"
#include "tools/command/console.hpp"
#include "tools/command/option_values.hpp"
#include "tools/command/text.hpp"
#include "tools/failure.hpp"
#include "tools/files/input_file.hpp"

namespace tenon::tools::benchmark {
namespace {

constexpr uint32_t kLargestSide = 10000;
constexpr uint32_t kLargestTopK = 1000;

std::map<std::string, std::string> parse_config(const std::vector<std::string>& lines) {
  std::map<std::string, std::string> values;
  for (const std::string& line : lines) {
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    const std::vector<std::string> parts = split_list(line, ':');
    if (line.find(':') == std::string::npos) {
      fail("the line \"{}\" is not KEY:VALUE", line);
    }
    values[parts.front()] = join({parts.begin() + 1, parts.end()}, ":");
  }
  return values;
}

}  // namespace

ValidationSet::ValidationSet(const Flags& flags) : config_path_(flags.config_path) {
  const std::string* file = &config_path_;
  try {
    read_config();
    file = &list_path_;
    read_list();
  } catch (const std::runtime_error& error) {
    fail("cannot use \"{}\" for the validation set: {}", *file, error.what());
  }
  if (flags.repeats > samples_.size()) {
    fail("each repeat takes a picture, and \"{}\" lists {}; lower --repeats from {}", list_path_,
         samples_.size(), flags.repeats);
  }
  if (flags.input_shapes != std::vector<Shape>{shape_}) {
    print_warning(fmt::format("--input_shape has no effect: crop_size makes the input {}",
                              shape_text(shape_)));
  }
}

void ValidationSet::read_config() {
  config_lines_ = read_lines(config_path_);
  std::map<std::string, std::string> config = parse_config(config_lines_);
  const auto value = [&](const std::string& key) {
    if (config[key].empty()) {
      fail("it has no line {}:VALUE", key);
    }
    return OptionValue{key, config[key]};
  };
  list_path_ = value("ground_truth_images_path").text;
  const uint32_t crop = value("crop_size").integer(1, kLargestSide);
  const uint32_t short_side = value("resize_short_size").integer(crop, kLargestSide);
  shape_ = {1, 3, crop, crop};
  // The short side is computed from this and rounded down, which the half makes safe.
  options_.crop_fraction = crop / (short_side + 0.5);
  options_.mean = value("mean").channel_numbers(false);
  for (const double factor : value("scale").channel_numbers(true)) {
    options_.deviation.push_back(1 / factor);
  }
  top_k_ = value("topk").integer(1, kLargestTopK);
  if (config["store_result_as_image"] == "1") {
    print_warning("store_result_as_image has no effect: no pictures are written");
  }
}

void ValidationSet::read_list() {
  const std::vector<std::string> lines = read_lines(list_path_);
  const std::filesystem::path folder = std::filesystem::absolute(list_path_).parent_path();
  for (const std::string& line : lines) {
    if (line.empty()) {
      continue;
    }
    const size_t space = line.find_last_of(" \t");
    if (space == std::string::npos) {
      fail("the line \"{}\" is not a picture's path, a space and its class's number", line);
    }
    const std::string name = line.substr(0, line.find_last_not_of(" \t", space) + 1);
    const OptionValue label{fmt::format("the class of \"{}\"", name), line.substr(space + 1)};
    samples_.push_back({(folder / name).string(), label.integer(0, INT32_MAX)});
  }
}

Tensor ValidationSet::input(size_t index, DType dtype) const {
  const std::string& path = samples_[index % samples_.size()].path;
  try {
    return read_input_file(path, dtype, shape_, options_).tensor;
  } catch (const std::runtime_error& error) {
    fail("cannot use \"{}\" from the validation set: {}", path, error.what());
  }
}

void ValidationSet::score(size_t index, const TensorView& scores) {
  const Sample& sample = samples_[index];
  if (sample.label >= scores.count()) {
    fail("\"{}\" has the class {}, but the model scores only {}; number the classes from 0",
         sample.path, sample.label, scores.count());
  }
  // Of equal scores the earlier wins, and NaN is in no top k.
  const Number own = element(scores, sample.label);
  size_t rank = std::isnan(own) ? top_k_ : 0;
  for (size_t i = 0; i < scores.count(); ++i) {
    const Number other = element(scores, i);
    rank += other > own || (other == own && i < sample.label) ? 1 : 0;
  }
  ranks_.push_back(rank);
}

std::string ValidationSet::text() const {
  std::string text = fmt::format("config: {}\n{}\n\n", config_path_, join(config_lines_, "\n"));
  for (size_t k = 1; k <= top_k_; ++k) {
    const auto hits = std::ranges::count_if(ranks_, [k](size_t rank) { return rank < k; });
    // Scripts look for this spelling.
    text += fmt::format("Top-{} Accurancy: {:.3f}\n", k,
                        static_cast<double>(hits) / static_cast<double>(ranks_.size()));
  }
  return text;
}

}  // namespace tenon::tools::benchmark
