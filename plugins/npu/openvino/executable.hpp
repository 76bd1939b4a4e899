// Runs a program that OpenVINO has loaded.
#pragma once

#include <memory>

#include "api.hpp"
#include "driver.hpp"

namespace tenon::npu::openvino {

/// `program` was compiled from `model`, which was written from `graph`.
std::unique_ptr<Executable> make_executable(Owned<ov_compiled_model_t> program, sdk::Graph graph,
                                            const onnx::Model& model);

}  // namespace tenon::npu::openvino
