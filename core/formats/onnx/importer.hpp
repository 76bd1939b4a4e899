#pragma once

#include "formats/onnx/proto.hpp"
#include "formats/source.hpp"

namespace tenon::core::onnx {

/// Throws for all that can be found wrong without lowering anything.
Source make_source(ModelProto model);

}  // namespace tenon::core::onnx
