#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace tenon::quantize {

/// Counts floats by their sign, exponent and first mantissa bits. Every bin is thus narrower than
/// 1% of its values, so no range is needed in advance, an outlier costs no resolution, and the
/// order of the samples does not matter.
class Histogram {
 public:
  struct Bin {
    double low;
    double high;
    double count;

    double middle() const { return (low + high) / 2; }
  };

  /// False, and nothing is counted, if a value is NaN or infinite.
  [[nodiscard]] bool add(std::span<const float> values);

  /// Those that are not empty, in rising order. The outermost end at the least and greatest value.
  std::vector<Bin> bins() const;

 private:
  /// By sign and exponent; each is empty until a value falls in it.
  std::vector<std::vector<uint64_t>> octaves_;
  float least_ = std::numeric_limits<float>::max();
  float greatest_ = std::numeric_limits<float>::lowest();
};

}  // namespace tenon::quantize
