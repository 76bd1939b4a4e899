#include "tools/quantize/search.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tools/failure.hpp"

namespace tenon::quantize {
namespace {

constexpr size_t kCacheBytes = size_t{64} << 20;

/// Ranking runs the model once for each layer and sample, so it takes only the hardest samples.
constexpr size_t kRankingSamples = 8;

template <typename Errors>
void sort_greatest_first(std::vector<size_t>& indices, const Errors& errors) {
  std::ranges::sort(indices, {}, [&](size_t index) { return std::pair(-errors.at(index), index); });
}

std::map<size_t, double> measure_sensitivities(const CalibratedGraph& calibrated,
                                               Yardstick& yardstick, const Measurement& all_int8,
                                               const Testbed& testbed) {
  std::vector<size_t> samples = every_sample(testbed.samples);
  sort_greatest_first(samples, all_int8.by_sample);
  samples.resize(std::min(samples.size(), kRankingSamples));

  const std::vector<size_t> layers = calibrated.layers();
  std::map<size_t, double> sensitivities;
  const Progress overall = [&](std::string_view task, size_t done, size_t total) {
    testbed.progress(task, sensitivities.size() * total + done, layers.size() * total);
  };
  for (const size_t layer : layers) {
    const Measurement alone =
        yardstick.measure(calibrated.isolating(layer), samples, overall, "Ranking layers");
    sensitivities[layer] = alone.worst();
  }
  return sensitivities;
}

}  // namespace

Choice choose_float_layers(const CalibratedGraph& calibrated, std::optional<double> max_error,
                           const Testbed& testbed) {
  const std::vector<size_t> samples = every_sample(testbed.samples);
  Yardstick yardstick(calibrated.graph(), testbed, max_error ? kCacheBytes : 0);
  Choice choice;
  choice.measurement =
      yardstick.measure(calibrated.keeping({}), samples, testbed.progress, "Comparing outputs");
  choice.all_int8_error = choice.measurement.worst();
  if (!max_error || choice.all_int8_error <= *max_error) {
    return choice;
  }

  choice.sensitivities = measure_sensitivities(calibrated, yardstick, choice.measurement, testbed);
  std::vector<size_t> ranked = calibrated.layers();
  sort_greatest_first(ranked, choice.sensitivities);

  // The error falls, but for noise, as more layers are kept, so their number is bisected.
  size_t too_few = 0;
  size_t enough = ranked.size();
  double least_error = choice.all_int8_error;
  while (enough - too_few > 1) {
    const size_t count = std::midpoint(too_few, enough);
    std::set<size_t> kept(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(count));
    Measurement measurement = yardstick.measure(calibrated.keeping(kept), samples, testbed.progress,
                                                fmt::format("Trying {} in float", count));
    least_error = std::min(least_error, measurement.worst());
    if (measurement.worst() <= *max_error) {
      enough = count;
      choice.kept = std::move(kept);
      choice.measurement = std::move(measurement);
    } else {
      too_few = count;
    }
  }
  if (choice.kept.empty()) {
    tools::fail(
        "--max-error {:g} cannot be met with any layer in int8: the least error found is {:.3g}, "
        "and with every layer in int8 it is {:.3g}; allow more, or keep the float model",
        *max_error, least_error, choice.all_int8_error);
  }
  return choice;
}

std::vector<size_t> every_sample(const Samples& samples) {
  std::vector<size_t> indices(samples.names.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace tenon::quantize
