#pragma once

#include <map>
#include <span>

#include "tools/quantize/assignment.hpp"
#include "tools/quantize/ranges.hpp"

namespace tenon::quantize {

using Encodings = std::map<ValueId, Encoding>;

/// An encoding for each quantized value, from its calibrated range. Values share one wherever that
/// lets integers be copied: always across a Movement, and across a Concat if it costs at most a
/// bit.
Encodings choose_encodings(std::span<const Unit> units, const Assignment& assignment,
                           const std::map<ValueId, Range>& ranges);

}  // namespace tenon::quantize
