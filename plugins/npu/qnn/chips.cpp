#include "chips.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <optional>

#ifdef __ANDROID__
#include <sys/system_properties.h>
#endif

#include <tenon/sdk/error.hpp>

namespace tenon::npu::qnn {
namespace {

struct KnownChip {
  std::string_view name;
  std::string_view soc_model;
};

constexpr std::array<KnownChip, 8> kChips{{{"SM8450", "36"},
                                           {"SM8475", "42"},
                                           {"SM8550", "43"},
                                           {"SM8650", "57"},
                                           {"SM8750", "69"},
                                           {"SM8850", "87"},
                                           {"SC8380XP", "60"},
                                           {"QCS9100", "77"}}};

std::optional<Chip> find_known(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  for (const auto& [name, soc_model] : kChips) {
    if (text == name || text == soc_model) {
      return Chip{std::string(name), std::string(soc_model)};
    }
  }
  return std::nullopt;
}

std::string name_from_system() {
#ifdef __ANDROID__
  std::array<char, PROP_VALUE_MAX> property{};
  if (__system_property_get("ro.soc.model", property.data()) > 0) {
    return property.data();
  }
#endif
  std::string name;
  std::getline(std::ifstream("/sys/devices/soc0/machine"), name);
  return name.empty() ? "unknown" : name;
}

}  // namespace

Chip chip_named(std::string_view text) {
  const std::string given(text);
  if (const std::optional<Chip> known = find_known(given)) {
    return *known;
  }
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  if (!given.empty() && given.size() <= 4 && given[0] != '0' &&
      std::ranges::all_of(given, is_digit)) {
    return {"soc_model " + given, given};
  }
  std::string names;
  for (const KnownChip& chip : kChips) {
    names += std::string(chip.name) + ", ";
  }
  throw Error(TENON_INVALID, "the chip \"" + given + "\" is unknown; give " + names +
                                 "or Qualcomm's soc_model number for another");
}

Chip this_chip() {
  const std::string name = name_from_system();
  return find_known(name).value_or(Chip{name, ""});
}

}  // namespace tenon::npu::qnn
