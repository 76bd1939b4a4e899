// Where OpenVINO computes something other than what an operator means. All of it was observed on
// OpenVINO's CPU device, and is taken to hold for an NPU until one shows otherwise.
#pragma once

#include <array>

#include <tenon/sdk/answer.hpp>

#include "onnx/dialect.hpp"

namespace tenon::npu::openvino {

/// These turn a NaN into a number.
inline constexpr std::array kLosesNans{Op::Relu, Op::Clip, Op::HardSigmoid, Op::Exp,
                                       Op::Max,  Op::Min,  Op::Quantize};

inline constexpr onnx::Dialect kExactDialect{
    .loses_nans = kLosesNans, .flushes_softmax = true, .ignores_pointwise_window = true};

/// For a node that the writer can express.
sdk::Answer check_operator(const sdk::Node& node);

}  // namespace tenon::npu::openvino
