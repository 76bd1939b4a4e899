#include "tools/quantize/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tenon::quantize {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Sums of squares for floats, and counts of elements for other types.
struct Deviation {
  double difference = 0;
  double whole = 0;

  /// Where the float model itself gives NaN or infinity, there is nothing to lose.
  void add_real(double actual, double expected) {
    if (std::isfinite(expected)) {
      difference += std::isfinite(actual) ? (actual - expected) * (actual - expected) : kInfinity;
      whole += expected * expected;
    }
  }

  double error(DType dtype) const {
    const double ratio = difference == 0 ? 0 : whole > 0 ? difference / whole : kInfinity;
    return is_float(dtype) ? std::sqrt(ratio) : ratio;
  }
};

/// A result of another shape, as a detector's may be, counts as wholly wrong.
Deviation deviation_of_other_shape(const TensorView& actual, const TensorView& expected) {
  const TensorView& larger = actual.count() > expected.count() ? actual : expected;
  Deviation deviation;
  for (size_t i = 0; i < larger.count(); ++i) {
    deviation.add_real(0, is_float(larger.type()) ? tools::element(larger, i) : 1);
  }
  return deviation;
}

Deviation deviation_of(const TensorView& actual, const TensorView& expected) {
  if (!std::ranges::equal(actual.extents(), expected.extents())) {
    return deviation_of_other_shape(actual, expected);
  }
  Deviation deviation;
  const size_t count = expected.count();
  if (expected.type() == DType::Float32) {
    const std::span<const float> values = actual.elements<float>();
    const std::span<const float> wanted = expected.elements<float>();
    for (size_t i = 0; i < count; ++i) {
      deviation.add_real(values[i], wanted[i]);
    }
    return deviation;
  }
  for (size_t i = 0; i < count; ++i) {
    const tools::Number value = tools::element(actual, i);
    const tools::Number wanted = tools::element(expected, i);
    if (is_float(expected.type())) {
      deviation.add_real(value, wanted);
    } else {
      deviation.add_real(value == wanted ? 1 : 0, 1);
    }
  }
  return deviation;
}

}  // namespace

double Measurement::worst() const {
  return by_output.empty() ? 0 : std::ranges::max(by_output);
}

Yardstick::Yardstick(Graph float_graph, const Testbed& testbed, size_t cache_bytes)
    : testbed_(testbed),
      runner_(std::move(float_graph), testbed.options),
      free_bytes_(cache_bytes) {}

std::vector<TensorView> Yardstick::expected(size_t index, const Sample& sample) {
  std::vector<TensorView> outputs;
  if (const auto found = cache_.find(index); found != cache_.end()) {
    for (const tools::Tensor& tensor : found->second) {
      outputs.push_back(tensor.view());
    }
    return outputs;
  }
  outputs = runner_.run(sample);
  size_t bytes = 0;
  for (const TensorView& output : outputs) {
    bytes += output.bytes() + sizeof(tools::Tensor);
  }
  if (bytes <= free_bytes_) {
    free_bytes_ -= bytes;
    cache_.try_emplace(index, outputs.begin(), outputs.end());
  }
  return outputs;
}

Measurement Yardstick::measure(Graph graph, std::span<const size_t> samples,
                               const Progress& progress, std::string_view task) {
  std::vector<Deviation> totals(graph.outputs.size());
  Measurement measurement{std::vector<double>(totals.size()), {}};
  Runner runner(std::move(graph), testbed_.options);
  for (const size_t index : samples) {
    progress(task, measurement.by_sample.size(), samples.size());
    const Sample sample(testbed_.samples, index);
    const std::vector<TensorView> wanted = expected(index, sample);
    const std::vector<TensorView> outputs = runner.run(sample);
    double& worst = measurement.by_sample.emplace_back();
    for (size_t i = 0; i < totals.size(); ++i) {
      const Deviation deviation = deviation_of(outputs[i], wanted[i]);
      totals[i].difference += deviation.difference;
      totals[i].whole += deviation.whole;
      measurement.by_output[i] = totals[i].error(wanted[i].type());
      worst = std::max(worst, deviation.error(wanted[i].type()));
    }
  }
  return measurement;
}

}  // namespace tenon::quantize
