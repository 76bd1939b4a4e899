#pragma once

#include "formats/paddle/program.hpp"

namespace tenon::core::paddle {

/// Names the operators. Throws if any is not implemented, and lists all that are not.
void prepare(Program& program);

/// For a prepared program with its weights.
Source make_source(Program program);

}  // namespace tenon::core::paddle
