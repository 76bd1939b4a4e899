#pragma once

#include <string>
#include <string_view>

#include "runtime.hpp"

namespace tenon::npu::qnn {

/// Returns an ONNX model that holds nothing but the HTP's program, in EPContext nodes. Throws
/// TENON_UNSUPPORTED, in Qualcomm's words, if the HTP does not take all of `model`.
std::string compile_for_htp(const Runtime& runtime, const OrtSessionOptions& options,
                            std::string_view model);

}  // namespace tenon::npu::qnn
