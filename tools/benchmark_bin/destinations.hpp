// The files that --result_path and --output_data_path name.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tools/benchmark_bin/flags.hpp"
#include "tools/files/report_file.hpp"

namespace tenon::tools::benchmark {

class Destinations {
 public:
  /// Fails, before any work, for a path that cannot be written or that another flag names too.
  explicit Destinations(const Flags& flags);

  /// No file appears or changes until all have been written.
  void write(const std::string& report, const std::vector<Tensor>& outputs);

 private:
  struct Destination {
    std::string path;
    std::optional<ReportFile> file;  ///< Absent for a pipe or a device, such as /dev/null.

    explicit Destination(std::string name);
    void write(const std::string& content);
  };

  std::deque<Destination> all_;  ///< The outputs' first.
  size_t output_count_;
};

}  // namespace tenon::tools::benchmark
