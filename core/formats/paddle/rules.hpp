// The operators that can be imported. Each lower_*.cpp holds one family, and ends with its table.
#pragma once

#include <span>
#include <string_view>

#include "formats/paddle/call.hpp"

namespace tenon::core::paddle {

using Lowering = Results (*)(Call&);

struct Rule {
  std::string_view types;  ///< With spaces between.
  Lowering lower;
};

using Rules = std::span<const Rule>;

Rules activation_rules();
Rules arithmetic_rules();
Rules array_rules();
Rules boxes_rules();
Rules control_rules();
Rules convolution_rules();
Rules indexing_rules();
Rules linear_rules();
Rules movement_rules();
Rules normalization_rules();
Rules pooling_rules();
Rules quantization_rules();
Rules recurrent_rules();
Rules reduction_rules();
Rules sampling_rules();
Rules shape_rules();
Rules source_rules();
Rules suppression_rules();

/// Null for an operator that is not implemented.
Lowering find_lowering(std::string_view type);

/// The activation that a fused operator names in this attribute, if any.
Var fused_activation(Call& call, std::string_view name, Var x);

Var clip(Var x, double low, double high);

/// The numbers that assign_value and set_value hold as an attribute, if there are any.
Var listed_values(Call& call, DType dtype);

}  // namespace tenon::core::paddle
