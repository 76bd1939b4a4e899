// The operators that can be imported. Each lower_*.cpp holds one family, and ends with its table.
#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/call.hpp"

namespace tenon::core::onnx {

/// Serves every opset of its operator.
using Lowering = Results (*)(Call&);

struct Rule {
  std::string_view op;  ///< As NodeProto::op.
  Lowering lower;
};

using Rules = std::span<const Rule>;

Rules attention_rules();
Rules control_rules();
Rules convolution_rules();
Rules elementwise_rules();
Rules fused_rules();
Rules indexing_rules();
Rules integer_product_rules();
Rules linear_rules();
Rules movement_rules();
Rules normalization_rules();
Rules pooling_rules();
Rules quantization_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules retired_rules();
Rules sampling_rules();
Rules sequence_rules();
Rules shape_rules();
Rules signal_rules();
Rules source_rules();
Rules text_rules();

/// Null for an operator that is not implemented.
Lowering find_lowering(std::string_view op);

}  // namespace tenon::core::onnx
