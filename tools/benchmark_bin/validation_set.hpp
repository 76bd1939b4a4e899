// Labelled pictures, described by Paddle Lite's configuration file, and a classifier's score on
// them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/benchmark_bin/flags.hpp"
#include "tools/pictures/picture_input.hpp"

namespace tenon::tools::benchmark {

class ValidationSet {
 public:
  /// Fails unless the set has a picture for each repeat.
  explicit ValidationSet(const Flags& flags);

  const std::string& list_path() const { return list_path_; }
  const Shape& shape() const { return shape_; }

  /// The warm-up may take more pictures than there are, so `index` wraps round.
  Tensor input(size_t index, DType dtype) const;
  void score(size_t index, const TensorView& scores);

  /// The lines of the report's section on accuracy.
  std::string text() const;

 private:
  struct Sample {
    std::string path;
    size_t label = 0;
  };

  void read_config();
  void read_list();

  std::string config_path_;
  std::vector<std::string> config_lines_;
  std::string list_path_;
  Shape shape_;
  PictureOptions options_;
  size_t top_k_ = 1;
  std::vector<Sample> samples_;
  std::vector<size_t> ranks_;  ///< For each picture scored, how many classes came before its own.
};

}  // namespace tenon::tools::benchmark
