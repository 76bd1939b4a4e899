#include "formats/onnx/rules.hpp"

#include <unordered_map>

namespace tenon::core::onnx {

Lowering find_lowering(std::string_view op) {
  static const auto kLowerings = [] {
    std::unordered_map<std::string_view, Lowering> lowerings;
    for (const Rules family :
         {attention_rules(), control_rules(),       convolution_rules(),     elementwise_rules(),
          fused_rules(),     indexing_rules(),      integer_product_rules(), linear_rules(),
          movement_rules(),  normalization_rules(), pooling_rules(),         quantization_rules(),
          recurrent_rules(), reduction_rules(),     retired_rules(),         sampling_rules(),
          sequence_rules(),  shape_rules(),         signal_rules(),          source_rules(),
          text_rules()}) {
      for (const Rule& rule : family) {
        lowerings.emplace(rule.op, rule.lower);
      }
    }
    return lowerings;
  }();
  const auto found = kLowerings.find(op);
  return found != kLowerings.end() ? found->second : nullptr;
}

}  // namespace tenon::core::onnx
