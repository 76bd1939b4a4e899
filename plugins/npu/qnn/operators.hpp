#pragma once

#include <tenon/sdk/answer.hpp>

namespace tenon::npu::qnn {

/// Declines what the HTP lacks, and what it accepts but computes wrongly. The rest is left to its
/// compiler, which knows the limits of each chip and version.
sdk::Answer check_node(const sdk::Node& node);

}  // namespace tenon::npu::qnn
