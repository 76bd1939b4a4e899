// Runs single nodes on the reference plugin. These tests hold it to values worked out from the
// operators' definitions, where ONNX's node tests do not reach: the corners of integer arithmetic,
// rounding, NaN, empty operands and bad data.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "conform/draft.hpp"

namespace tenon::conform {

using Doubles = std::vector<double>;
using Integers = std::vector<int64_t>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Without `extents`, a vector.
Tensor floats(const Doubles& values, std::optional<Extents> extents = {},
              DType dtype = DType::Float32);
Tensor integers(const Integers& values, DType dtype = DType::Int64,
                std::optional<Extents> extents = {});

std::vector<Tensor> run_all(Op op, const std::vector<Tensor>& inputs, Attributes attributes = {});

/// The first result, as "1 -2.5 nan".
std::string run(Op op, const std::vector<Tensor>& inputs, Attributes attributes = {});
std::string text_of(const Tensor& tensor);

/// The message of the TENON_INVALID with which the run fails; empty if it does not.
doctest::String failure_of(Op op, const std::vector<Tensor>& inputs, Attributes attributes = {});

}  // namespace tenon::conform
