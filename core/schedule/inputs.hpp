#pragma once

#include <span>
#include <vector>

#include <tenon/tenon.h>

#include "formats/source.hpp"

namespace tenon::core {

/// Finds the given tensor for each port, and checks it. Allocates only to throw.
void match_inputs(std::span<const Port> ports, std::span<const tenon_tensor> given,
                  std::span<const tenon_tensor*> matched);

/// The sizes given for each port, checked; only names and shapes are read, and a model's only input
/// needs no name. A port that is given none has its own, if that is fixed.
std::vector<std::vector<Extents>> match_sizes(std::span<const Port> ports,
                                              std::span<const tenon_tensor> given);

}  // namespace tenon::core
