#include "tools/quantize/histogram.hpp"

#include <algorithm>
#include <bit>

namespace tenon::quantize {
namespace {

constexpr uint32_t kOctaves = 512;
constexpr uint32_t kBinsPerOctave = 128;
constexpr uint32_t kIgnoredBits = 16;
constexpr uint32_t kExponentMask = 0x7f800000;

}  // namespace

bool Histogram::add(std::span<const float> values) {
  const auto is_special = [](float value) {
    return (std::bit_cast<uint32_t>(value) & kExponentMask) == kExponentMask;
  };
  if (std::ranges::any_of(values, is_special)) {
    return false;
  }
  octaves_.resize(kOctaves);
  for (const float value : values) {
    const uint32_t key = std::bit_cast<uint32_t>(value) >> kIgnoredBits;
    std::vector<uint64_t>& octave = octaves_[key / kBinsPerOctave];
    if (octave.empty()) {
      octave.resize(kBinsPerOctave);
    }
    ++octave[key % kBinsPerOctave];
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
  }
  return true;
}

std::vector<Histogram::Bin> Histogram::bins() const {
  const auto edge = [&](uint32_t bits) {
    return std::clamp(std::bit_cast<float>(bits), least_, greatest_);
  };
  std::vector<Bin> bins;
  for (uint32_t octave = 0; octave < octaves_.size(); ++octave) {
    for (uint32_t i = 0; i < octaves_[octave].size(); ++i) {
      if (const uint64_t count = octaves_[octave][i]; count != 0) {
        const uint32_t first = (octave * kBinsPerOctave + i) << kIgnoredBits;
        const float inner = edge(first);
        const float outer = edge(first + ((1U << kIgnoredBits) - 1));
        bins.push_back(
            {std::min(inner, outer), std::max(inner, outer), static_cast<double>(count)});
      }
    }
  }
  std::ranges::sort(bins, {}, &Bin::middle);
  return bins;
}

}  // namespace tenon::quantize
