// Paddle's parameter files.
#pragma once

#include "formats/importers.hpp"
#include "formats/paddle/program.hpp"

namespace tenon::core::paddle {

/// Finds the files of the program's weights, and maps them into `program.weights`.
void load_weights(Program& program, const Whereabouts& where);

}  // namespace tenon::core::paddle
