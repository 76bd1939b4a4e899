#pragma once

#include <string_view>

#include "formats/var.hpp"

namespace tenon::core {

/// NumPy's einsum, as matrix products of the operands from left to right.
Var einsum(std::string_view equation, const Vars& inputs);

}  // namespace tenon::core
