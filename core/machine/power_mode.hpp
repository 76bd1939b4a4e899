#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tenon::core {

/// docs/commands.md explains each.
enum class PowerMode : uint8_t { Auto, High, Low, Full, NoBind };

inline constexpr std::array<std::string_view, 5> kPowerModeNames{"auto", "high", "low", "full",
                                                                 "no-bind"};

constexpr std::string_view name_of(PowerMode mode) {
  return kPowerModeNames[static_cast<size_t>(mode)];
}

}  // namespace tenon::core
