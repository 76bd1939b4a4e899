#pragma once

#include "onnx/proto.hpp"

namespace tenon::npu::qnn {

/// Swaps the operands of those sums that Qualcomm's software fuses wrongly as they are.
void reorder_operands(onnx::GraphProto& graph);

}  // namespace tenon::npu::qnn
