#pragma once

#include <span>

#include <tenon/tenon.h>

#include "formats/source.hpp"

namespace tenon::core {

/// Finds the given tensor for each port, and checks it. Allocates only to throw.
void match_inputs(std::span<const Port> ports, std::span<const tenon_tensor> given,
                  std::span<const tenon_tensor*> matched);

}  // namespace tenon::core
