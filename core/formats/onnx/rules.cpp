#include "formats/onnx/rules.hpp"

#include <unordered_map>

namespace tenon::core::onnx {

Lowering find_lowering(std::string_view op) {
  static const auto kLowerings = [] {
    std::unordered_map<std::string_view, Lowering> lowerings;
    for (const Rules family : {
             convolution_rules(),
             elementwise_rules(),
             indexing_rules(),
             linear_rules(),
             movement_rules(),
             normalization_rules(),
             pooling_rules(),
             reduction_rules(),
             sampling_rules(),
             shape_rules(),
             source_rules(),
         }) {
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
