#include "one_node.hpp"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "conform/subject.hpp"

namespace tenon::conform {

Tensor floats(const Doubles& values, std::optional<Extents> extents, DType dtype) {
  return Tensor::from_doubles(dtype, std::move(extents).value_or(Extents{std::ssize(values)}),
                              values);
}

Tensor integers(const Integers& values, DType dtype, std::optional<Extents> extents) {
  return Tensor::from_integers(dtype, std::move(extents).value_or(Extents{std::ssize(values)}),
                               values);
}

std::vector<Tensor> run_all(Op op, const std::vector<Tensor>& inputs, Attributes attributes) {
  core::Builder builder(nullptr);
  builder.set_node_name("tested");
  std::vector<ValueId> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    operands.push_back(
        builder.input(std::to_string(operands.size()), input.dtype(), input.extents()));
  }
  for (const ValueId result : builder.add_all(op, operands, std::move(attributes))) {
    builder.output(result);
  }
  const Subject subject{{{"backend", "reference"}, {"strict", "true"}, {"disable", "all"}}};
  return Runner(std::move(builder).finish(), subject).run(inputs);
}

std::string text_of(const Tensor& tensor) {
  std::string text;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    text += i == 0 ? "" : " ";
    if (!is_float(tensor.dtype())) {
      text += std::to_string(tensor.as_integer(i));
    } else {
      text +=
          std::isnan(tensor.as_double(i)) ? "nan" : fmt::format("{}", tensor.as_double(i) + 0.0);
    }
  }
  return text;
}

std::string run(Op op, const std::vector<Tensor>& inputs, Attributes attributes) {
  return text_of(run_all(op, inputs, std::move(attributes)).front());
}

doctest::String failure_of(Op op, const std::vector<Tensor>& inputs, Attributes attributes) {
  try {
    run_all(op, inputs, std::move(attributes));
  } catch (const Error& error) {
    return error.status() == TENON_INVALID ? error.what() : "";
  }
  return "";
}

}  // namespace tenon::conform
