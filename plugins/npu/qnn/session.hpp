#pragma once

#include "driver.hpp"
#include "runtime.hpp"

namespace tenon::npu::qnn {

/// Loads what compile_for_htp made of `model`.
std::unique_ptr<Executable> load_session(const Runtime& runtime, const OrtSessionOptions& options,
                                         sdk::Graph graph, const onnx::Model& model,
                                         std::string_view program);

}  // namespace tenon::npu::qnn
