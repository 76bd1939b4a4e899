#include "tools/quantize/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tenon::quantize {
namespace {

using Bins = std::span<const Histogram::Bin>;

Range with_zero(double low, double high) {
  return {std::min(low, 0.0), std::max(high, 0.0)};
}

/// The bin of the first value that is left when `share` of them are dropped from the front.
template <typename View>
Histogram::Bin first_kept(View bins, double share) {
  double dropped = 0;
  for (const Histogram::Bin& bin : bins) {
    dropped += bin.count * share;
  }
  for (const Histogram::Bin& bin : bins) {
    dropped -= bin.count;
    if (dropped < 0) {
      return bin;
    }
  }
  return bins.back();
}

Range percentile_range(Bins bins, double percentile) {
  const double share = 1 - percentile / 100;
  return with_zero(first_kept(bins, share).low, first_kept(std::views::reverse(bins), share).high);
}

/// Rounding counts as uniform noise, but for values that round to 0. The exact error of each bin
/// would reward a grid for lining up with the bins.
double squared_error(Bins bins, Range range) {
  const double step = range.width() / 255;
  double sum = 0;
  for (const Histogram::Bin& bin : bins) {
    const double value = bin.middle();
    const double clipped = value - std::clamp(value, range.low, range.high);
    const double rounding = std::abs(value) < step / 2 ? value * value : step * step / 12;
    sum += bin.count * std::max(clipped * clipped, rounding);
  }
  return sum;
}

/// Searches each end in turn. They interact only through the step, so two rounds settle them.
Range least_error_range(Bins bins, Range whole) {
  constexpr int kCandidatesPerOctave = 32;
  constexpr int kCandidates = 6 * kCandidatesPerOctave;
  Range best = whole;
  double least = squared_error(bins, best);
  for (double Range::* const end : {&Range::high, &Range::low, &Range::high, &Range::low}) {
    for (int i = 0; i < kCandidates && whole.*end != 0; ++i) {
      Range candidate = best;
      candidate.*end = whole.*end * std::exp2(-static_cast<double>(i) / kCandidatesPerOctave);
      if (const double error = squared_error(bins, candidate); error < least) {
        least = error;
        best = candidate;
      }
    }
  }
  return best;
}

}  // namespace

Range choose_range(const Histogram& histogram, const Recipe& recipe) {
  const std::vector<Histogram::Bin> bins = histogram.bins();
  if (bins.empty()) {
    return {};
  }
  const Range whole = with_zero(bins.front().low, bins.back().high);
  if (recipe.method == Method::Mse) {
    return least_error_range(bins, whole);
  }
  if (recipe.method == Method::Percentile) {
    // Of a very sparse tensor, the percentiles would leave nothing.
    const Range range = percentile_range(bins, recipe.percentile);
    return range.width() > kLeastScale ? range : whole;
  }
  return whole;
}

Range hull(Range a, Range b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Encoding encoding_of(Range range) {
  if (range.width() == 0) {
    return {};
  }
  const double scale = std::max(range.width() / 255, kLeastScale);
  return {static_cast<float>(scale), static_cast<int32_t>(std::lround(-range.low / scale))};
}

double encoding_error(const Histogram& histogram, Encoding encoding) {
  const std::vector<Histogram::Bin> bins = histogram.bins();
  double energy = 0;
  for (const Histogram::Bin& bin : bins) {
    energy += bin.count * bin.middle() * bin.middle();
  }
  const double error = squared_error(bins, {encoding.low(), encoding.high()});
  return energy > 0 ? std::sqrt(error / energy) : 0;
}

}  // namespace tenon::quantize
