#include "formats/paddle/rules.hpp"

#include <unordered_map>

namespace tenon::core::paddle {

Lowering find_lowering(std::string_view type) {
  static const auto kLowerings = [] {
    std::unordered_map<std::string_view, Lowering> all;
    for (const Rules family :
         {activation_rules(), arithmetic_rules(), array_rules(), boxes_rules(), control_rules(),
          convolution_rules(), indexing_rules(), linear_rules(), movement_rules(),
          normalization_rules(), pooling_rules(), quantization_rules(), recurrent_rules(),
          reduction_rules(), sampling_rules(), shape_rules(), source_rules(),
          suppression_rules()}) {
      for (const Rule& rule : family) {
        for (std::string_view types = rule.types; !types.empty();) {
          all.emplace(take_until(types, ' '), rule.lower);
        }
      }
    }
    return all;
  }();
  const auto found = kLowerings.find(type);
  return found != kLowerings.end() ? found->second : nullptr;
}

}  // namespace tenon::core::paddle
