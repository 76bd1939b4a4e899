#pragma once

#include <cstdint>

#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/host.hpp>

#include "half_fit.hpp"

namespace tenon::gpu {

/// For a constant of a float type. The answer is kept in the host's store.
HalfFit half_fit(sdk::Host host, const sdk::Value& constant);

/// An element of a float32, float16 or bfloat16 constant.
float real_element(const sdk::Value& constant, int64_t index);

}  // namespace tenon::gpu
