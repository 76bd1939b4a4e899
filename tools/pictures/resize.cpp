#include <algorithm>
#include <cmath>

#include "tools/pictures/picture.hpp"

namespace tenon::tools {
namespace {

/// One resized sample, as a weighted sum of consecutive source samples along an axis.
struct Filter {
  size_t first = 0;
  std::vector<double> weights;

  size_t end() const { return first + weights.size(); }

  uint16_t apply(const uint16_t* samples, size_t stride) const {
    double sum = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      sum += weights[i] * samples[i * stride];
    }
    return static_cast<uint16_t>(std::lround(sum));
  }
};

/// The filters for `count` samples from `start` on, of an axis resized from `source` to `resized`.
std::vector<Filter> make_filters(size_t source, size_t resized, size_t start, size_t count) {
  const double step = static_cast<double>(source) / static_cast<double>(resized);
  const double radius = std::max(step, 1.0);
  std::vector<Filter> filters(count);
  for (size_t i = 0; i < count; ++i) {
    Filter& filter = filters[i];
    const double centre = (static_cast<double>(start + i) + 0.5) * step;
    filter.first = static_cast<size_t>(std::max(std::lround(centre - radius), 0L));
    const size_t end = std::min(static_cast<size_t>(std::lround(centre + radius)), source);

    double total = 0;
    for (size_t position = filter.first; position < end; ++position) {
      const double distance = std::abs(static_cast<double>(position) + 0.5 - centre);
      total += filter.weights.emplace_back(std::max(1 - distance / radius, 0.0));
    }
    for (double& weight : filter.weights) {
      weight /= total;
    }
  }
  return filters;
}

}  // namespace

// Like Pillow, this rounds between filtering along rows and along columns.
Picture resize(const Picture& picture, const Window& window) {
  const size_t channels = picture.channels;
  Picture result{.white = picture.white, .had_alpha = picture.had_alpha};
  result.allocate(window.size, channels);
  const std::vector<Filter> across =
      make_filters(picture.size.width, window.resized.width, window.left, window.size.width);
  const std::vector<Filter> down =
      make_filters(picture.size.height, window.resized.height, window.top, window.size.height);

  const size_t first_row = down.front().first;
  Picture narrow;
  narrow.allocate({window.size.width, down.back().end() - first_row}, channels);
  uint16_t* target = narrow.samples.data();
  for (size_t row = first_row; row < down.back().end(); ++row) {
    for (const Filter& filter : across) {
      const uint16_t* source = &picture.samples[picture.offset(row, filter.first)];
      for (size_t channel = 0; channel < channels; ++channel) {
        *target++ = filter.apply(source + channel, channels);
      }
    }
  }

  const size_t row_samples = narrow.offset(1, 0);
  target = result.samples.data();
  for (const Filter& filter : down) {
    const uint16_t* source = &narrow.samples[narrow.offset(filter.first - first_row, 0)];
    for (size_t i = 0; i < row_samples; ++i) {
      *target++ = filter.apply(source + i, row_samples);
    }
  }
  return result;
}

}  // namespace tenon::tools
