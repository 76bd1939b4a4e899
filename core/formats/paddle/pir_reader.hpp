// Paddle 3's .json files.
#pragma once

#include <string_view>

#include "formats/paddle/program.hpp"

namespace tenon::core::paddle {

/// Without its weights.
Program read_pir(std::string_view text);

}  // namespace tenon::core::paddle
