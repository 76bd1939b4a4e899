#include "tools/benchmark_bin/destinations.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "tools/benchmark_bin/text_values.hpp"
#include "tools/command/console.hpp"
#include "tools/command/option_values.hpp"
#include "tools/command/text.hpp"
#include "tools/failure.hpp"

namespace tenon::tools::benchmark {

namespace fs = std::filesystem;

namespace {

/// A model's other files are found only while it loads, but none of them is a text like ours: the
/// only one that is not binary is JSON.
bool may_be_of_a_model(const fs::path& path) {
  std::string start(4096, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.starts_with('{') ||
         std::ranges::any_of(start, [](unsigned char byte) { return byte < '\t'; });
}

}  // namespace

Destinations::Destination::Destination(std::string name) : path(std::move(name)) {
  std::error_code ignored;
  // /dev/stdout may lead to an ordinary file, which the shell has open.
  const bool is_stream =
      fs::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr";
  if (!is_stream) {
    file.emplace(path);
  }
}

void Destinations::Destination::write(const std::string& content) {
  if (file) {
    file->write(content);
  } else if (!(std::ofstream(path, std::ios::app) << content << std::flush)) {
    const char* reason = std::strerror(errno);
    fail("cannot write \"{}\": {}", path, reason);
  }
}

Destinations::Destinations(const Flags& flags) : output_count_(flags.output_data_paths.size()) {
  std::vector<std::string> paths = flags.output_data_paths;
  if (std::ranges::count(paths, "") > 0) {
    throw UsageError("--output_data_path has an empty path; name /dev/null to leave an output out");
  }
  if (!flags.result_path.empty()) {
    paths.push_back(flags.result_path);
  }

  std::vector<std::string> taken = flags.input_data_paths;
  taken.insert(taken.end(),
               {flags.source, flags.param_file, flags.optimized_model_file, flags.config_path});
  for (const std::string& path : paths) {
    const std::optional<ReportFile>& file = all_.emplace_back(path).file;
    const auto is_same = [&](const std::string& other) {
      std::error_code ignored;
      return file && fs::weakly_canonical(fs::absolute(other, ignored), ignored) == file->path();
    };
    if (std::ranges::any_of(taken, is_same)) {
      throw UsageError(fmt::format(
          "\"{}\" is to be written, but is named for something else too; choose another", path));
    }
    if (file && may_be_of_a_model(file->path())) {
      throw UsageError(fmt::format(
          "\"{}\" is to be written, but holds something other than a report or values; choose "
          "another path, or remove it",
          path));
    }
    taken.push_back(path);
  }
}

void Destinations::write(const std::string& report, const std::vector<Tensor>& outputs) {
  if (output_count_ != 0 && output_count_ != outputs.size()) {
    print_warning(
        fmt::format("--output_data_path has {} and the model has {}; writing the first {}",
                    counted(output_count_, "path"), counted(outputs.size(), "output"),
                    std::min(output_count_, outputs.size())));
  }
  for (size_t i = 0; i < std::min(output_count_, outputs.size()); ++i) {
    all_[i].write(values_text(outputs[i].view()));
  }
  if (all_.size() > output_count_) {
    all_.back().write(report);
  }
  for (Destination& destination : all_) {
    if (destination.file) {
      destination.file->commit();
    }
  }
}

}  // namespace tenon::tools::benchmark
