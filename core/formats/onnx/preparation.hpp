#pragma once

#include "formats/onnx/proto.hpp"

namespace tenon::core::onnx {

/// Readies every graph and function for lowering: nodes come after those that they read, have names
/// of their own and know their captures. Throws for values that are undefined, defined twice or
/// defined by themselves, for recursive functions, and with a list of all unknown operators.
void prepare(ModelProto& model);

/// Bounds the work that nested functions and unrolled loops can ask for.
inline constexpr int64_t kMaxExpandedNodes = 2'000'000;

}  // namespace tenon::core::onnx
