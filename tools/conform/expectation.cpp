#include "expectation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <tenon/sdk/half.hpp>

#include "interpreter.hpp"

namespace tenon::conform {
namespace {

constexpr uint64_t kNoiseSeeds = 4;
constexpr uint64_t kSettlingSeeds = 24;

/// The mean of the greatest magnitude among four normal numbers, in standard deviations.
constexpr double kGreatestOfFour = 1.46;

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) {
    return 0;
  }
  return std::isnan(a - b) ? std::numeric_limits<double>::infinity() : std::abs(a - b);
}

/// Errors of a few units in the last place can cancel in every trial by chance.
std::vector<double> least_bounds(const Tensor& tensor, double unit) {
  std::vector<double> bounds(tensor.count());
  for (int64_t i = 0; i < std::ssize(bounds); ++i) {
    const double magnitude = std::abs(tensor.as_double(i));
    bounds[i] = std::isfinite(magnitude) ? kMargin * unit * magnitude : 0;
  }
  return bounds;
}

/// An exact float32 value may still have been held in float16, or flushed to zero there.
std::vector<double> storage_bounds(const Tensor& tensor) {
  std::vector<double> bounds(tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double exact = tensor.as_double(i);
    const bool is_tiny = std::abs(exact) < least_normal(DType::Float16);
    bounds[i] = distance(exact, is_tiny ? 0 : static_cast<float>(Float16(tensor.data<float>()[i])));
  }
  return bounds;
}

/// An element's bound is `least`, and `margin` times what it moved.
struct Allowance {
  double least = 0;
  double margin = kMargin;
};

/// The trials show all that one rounding of an accurate number can do. Where errors reach a
/// rounding from further back, they show only some of the levels that may flip.
Allowance allowance_for(const Graph& graph, ValueId output, const std::vector<bool>& inexact,
                        DType arithmetic) {
  const core::Value& value = graph.values[output];
  if (is_float(value.dtype) || !inexact[output]) {
    return {};
  }
  const auto is_inexact = [&](ValueId id) { return id != core::kNoValue && inexact[id]; };
  const bool is_first = std::ranges::none_of(graph.nodes[value.producer].inputs, is_inexact);
  return is_first && arithmetic == DType::Float32 ? Allowance{0, 1} : Allowance{1, kMargin};
}

/// Runs a graph with the errors that its nodes may make.
struct Trials {
  core::Evaluator* reference;
  Graph graph;
  std::vector<Tensor> inputs;
  DType arithmetic;

  /// Each seed is run in both directions, so that an error is seen even just below a Relu's corner.
  std::array<std::vector<Tensor>, 2> run(uint64_t seed) const {
    Noise up(seed, 1, arithmetic);
    Noise down(seed, -1, arithmetic);
    return {Interpreter(*reference, &up).run(graph, inputs),
            Interpreter(*reference, &down).run(graph, inputs)};
  }
};

double moved(const Tensor& exact, const std::array<std::vector<Tensor>, 2>& trial, size_t output,
             int64_t index) {
  return std::max(distance(exact.as_double(index), trial[0][output].as_double(index)),
                  distance(exact.as_double(index), trial[1][output].as_double(index)));
}

/// What the first trials give on average, from so many that errors cannot cancel in all of them.
std::vector<double> settled_bounds(const Trials& trials, const Tensor& exact, size_t output,
                                   const Allowance& allowance) {
  std::vector<double> bounds(exact.count());
  for (uint64_t seed = kNoiseSeeds; seed < kNoiseSeeds + kSettlingSeeds; ++seed) {
    const auto trial = trials.run(seed);
    for (int64_t i = 0; i < exact.count(); ++i) {
      bounds[i] += std::pow(moved(exact, trial, output, i), 2) / kSettlingSeeds;
    }
  }
  for (double& bound : bounds) {
    bound = allowance.least + allowance.margin * kGreatestOfFour * std::sqrt(bound);
  }
  return bounds;
}

std::string coordinates_of(int64_t index, const Extents& extents) {
  std::string text;
  for (size_t axis = extents.size(); axis-- > 0;) {
    text.insert(0, fmt::format("{}{}", axis == 0 ? "" : ", ", index % extents[axis]));
    index /= extents[axis];
  }
  return "[" + text + "]";
}

std::string element_of(const Tensor& tensor, int64_t index) {
  const int digits = tensor.dtype() == DType::Float64 ? 17 : 9;
  return is_float(tensor.dtype()) ? fmt::format("{:.{}g}", tensor.as_double(index), digits)
                                  : std::to_string(tensor.as_integer(index));
}

}  // namespace

std::optional<std::string> Expectation::mismatch(const Tensor& actual) const {
  if (actual.dtype() != tensor.dtype() || actual.extents() != tensor.extents()) {
    return fmt::format("it is {} {}, but should be {} {}", name_of(actual.dtype()),
                       core::to_string(actual.extents()), name_of(tensor.dtype()),
                       core::to_string(tensor.extents()));
  }
  int64_t first = 0;
  int64_t wrong = 0;
  for (int64_t i = tensor.count(); i-- > 0;) {
    const bool holds = is_float(tensor.dtype()) || (!bounds.empty() && bounds[i] > 0)
                           ? distance(tensor.as_double(i), actual.as_double(i)) <= bounds[i]
                           : tensor.as_integer(i) == actual.as_integer(i);
    first = holds ? first : i;
    wrong += holds ? 0 : 1;
  }
  if (wrong == 0) {
    return std::nullopt;
  }
  if (settle) {
    const std::vector<double> settled = std::exchange(settle, nullptr)();
    std::ranges::transform(bounds, settled, bounds.begin(), std::ranges::max);
    return mismatch(actual);
  }
  return fmt::format("{} of {} elements are wrong; {} is {}, but should be {} to within {:.3g}",
                     wrong, tensor.count(), coordinates_of(first, tensor.extents()),
                     element_of(actual, first), element_of(tensor, first),
                     bounds.empty() ? 0 : bounds[first]);
}

std::vector<Expectation> expect(core::Evaluator& reference, const Graph& graph,
                                std::span<const Tensor> inputs, DType arithmetic) {
  const std::vector<bool> inexact = find_inexact_values(graph);
  bool is_exact = true;
  std::vector<Expectation> expectations;
  for (Tensor& output : Interpreter(reference).run(graph, inputs)) {
    const bool has_errors = inexact[graph.outputs[expectations.size()]];
    is_exact = is_exact && !has_errors;
    const double unit = has_errors ? tolerance(output.dtype(), arithmetic) : 0;
    const bool is_narrowed =
        !has_errors && computed_as(output.dtype(), arithmetic) != output.dtype();
    std::vector<double> bounds = is_narrowed ? storage_bounds(output) : least_bounds(output, unit);
    expectations.push_back({std::move(output), std::move(bounds)});
  }
  if (is_exact) {
    return expectations;
  }
  const auto trials = std::make_shared<const Trials>(
      Trials{&reference, graph, {inputs.begin(), inputs.end()}, arithmetic});
  for (uint64_t seed = 0; seed < kNoiseSeeds; ++seed) {
    const auto trial = trials->run(seed);
    for (size_t output = 0; output < expectations.size(); ++output) {
      Expectation& expected = expectations[output];
      const Allowance allowance = allowance_for(graph, graph.outputs[output], inexact, arithmetic);
      for (int64_t i = 0; i < expected.tensor.count(); ++i) {
        const double bound =
            allowance.least + allowance.margin * moved(expected.tensor, trial, output, i);
        expected.bounds[i] = std::max(expected.bounds[i], bound);
      }
      if (seed == 0 && inexact[graph.outputs[output]] && allowance.margin == kMargin) {
        expected.settle = [=, exact = expected.tensor] {
          return settled_bounds(*trials, exact, output, allowance);
        };
      }
    }
  }
  return expectations;
}

}  // namespace tenon::conform
