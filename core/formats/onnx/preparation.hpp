#pragma once

#include "formats/onnx/proto.hpp"

namespace tenon::core::onnx {

/// Readies every graph and function for lowering: nodes come after those that they read, have names
/// of their own and know their captures. Throws for values that are undefined, defined twice or
/// defined by themselves, for recursive functions, and with a list of all unknown operators.
/// Returns the number of nodes, with the functions expanded.
int64_t prepare(ModelProto& model);

}  // namespace tenon::core::onnx
