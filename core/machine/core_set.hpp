#pragma once

#include <bitset>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::core {

/// Logical processors, by the kernel's numbers. It holds as many as glibc's cpu_set_t.
using CoreSet = std::bitset<1024>;

/// Reads the kernel's lists, "0-3,6" or "0 1 2 3". Empty if the text is neither.
CoreSet parse_cores(std::string_view text);

/// Such as "0-3,6".
std::string spell_cores(const CoreSet& cores);

/// In rising order.
std::vector<size_t> numbers_of(const CoreSet& cores);

}  // namespace tenon::core
