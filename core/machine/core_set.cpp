#include "machine/core_set.hpp"

#include <algorithm>

#include <tenon/sdk/operators.hpp>

#include "machine/system_files.hpp"

namespace tenon::core {

CoreSet parse_cores(std::string_view text) {
  const char separator = text.find(',') != std::string_view::npos ? ',' : ' ';
  CoreSet cores;
  while (!text.empty()) {
    const std::string_view range = take_until(text, separator);
    const size_t dash = range.find('-');
    const auto first = parse_number(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_number(range.substr(dash + 1));
    if (!first || !last || *last < *first) {
      return {};
    }
    for (uint64_t core = *first; core <= std::min<uint64_t>(*last, cores.size() - 1); ++core) {
      cores.set(core);
    }
  }
  return cores;
}

std::string spell_cores(const CoreSet& cores) {
  std::string text;
  for (const size_t core : numbers_of(cores)) {
    if (core == 0 || !cores[core - 1]) {
      text += (text.empty() ? "" : ",") + std::to_string(core);
    } else if (core + 1 == cores.size() || !cores[core + 1]) {
      text += '-' + std::to_string(core);
    }
  }
  return text;
}

std::vector<size_t> numbers_of(const CoreSet& cores) {
  std::vector<size_t> numbers;
  for (size_t core = 0; core < cores.size(); ++core) {
    if (cores[core]) {
      numbers.push_back(core);
    }
  }
  return numbers;
}

}  // namespace tenon::core
