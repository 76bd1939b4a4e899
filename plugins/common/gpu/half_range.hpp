#pragma once

#include <cstdint>
#include <span>

#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/host.hpp>

namespace tenon::gpu {

/// What float16 does to a constant. NaN and infinity count as overflows.
enum class HalfFit : uint8_t {
  Modest,  ///< As a term or factor, it leaves a float16 operand's range about as it is.
  Large,
  Vanishes,
  Overflows
};

HalfFit half_fit(float largest_magnitude);

/// For a constant of a float type. The answer is kept in the host's store.
HalfFit half_fit(sdk::Host host, const sdk::Value& constant);

/// An element of a float32, float16 or bfloat16 constant.
float real_element(const sdk::Value& constant, int64_t index);

}  // namespace tenon::gpu
