// Builds and runs graphs through the core's own classes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/builder.hpp"
#include "schedule/session.hpp"
#include "schedule/trace.hpp"

namespace tenon::core::test {

using Settings = std::initializer_list<std::pair<std::string_view, std::string_view>>;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

/// Options that find the built plugins and log nothing.
Options make_options(Settings settings = {});

Evaluator& evaluator();

Tensor floats(Extents extents, const Floats& values);
Tensor integers(Extents extents, const Extents& values, DType dtype = DType::Int64);

/// Uniform in [-spread, spread].
Tensor random_floats(Extents extents, uint32_t seed, float spread = 1);

Floats to_floats(const Tensor& tensor);
double relative_error(const Floats& actual, const Floats& expected);

/// A Builder with shorthands.
class Net : public Builder {
 public:
  Net() : Builder(&test::evaluator()) {}

  ValueId in(const Extents& extents, DType dtype = DType::Float32);
  ValueId number(double value) { return scalar(value, DType::Float32); }
  ValueId weights(Extents extents, float spread = 1);

  /// Named after the operator and a count, such as Relu3.
  ValueId op(Op code, std::vector<ValueId> inputs, Attributes attributes = {});

  /// 2-D, with a bias, and padded so that the size is kept at stride 1.
  ValueId conv(ValueId x, int64_t channels, int64_t kernel, int64_t stride = 1);
  ValueId mean(ValueId x, Dims axes);
  Graph done(std::initializer_list<ValueId> outputs);

 private:
  uint32_t count_ = 0;
};

/// A model with one session.
class Runner {
 public:
  explicit Runner(Graph graph, Options options = make_options({{"backend", "reference"}}));

  /// Returns the first output.
  Floats run(const std::vector<Tensor>& inputs);
  Floats output(size_t index) const;
  Extents extents(size_t index) const;

  /// Of the last run: "backend:Op+Op" for each step.
  Names steps() const;

  std::shared_ptr<const Model> model;
  Session session;
  Trace trace;
};

std::vector<tenon_tensor> views_of(const std::vector<Tensor>& tensors);
Names operators_of(const Graph& graph);

/// The message that `body` throws; empty if it does not.
template <typename Body>
std::string failure_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

inline bool mentions(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace tenon::core::test
