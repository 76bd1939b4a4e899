#include "machine/system_files.hpp"

#include <array>
#include <charconv>

#include <fcntl.h>
#include <unistd.h>

namespace tenon::core {

std::string read_system_file(const std::string& path) {
  constexpr size_t kLongest = 16 << 20;  // A host of many containers has a long table of mounts.
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return text;
  }
  std::array<char, 4096> block{};
  while (text.size() < kLongest) {
    const ssize_t count = read(file, block.data(), block.size());
    if (count <= 0) {
      break;
    }
    text.append(block.data(), static_cast<size_t>(count));
  }
  close(file);
  text.erase(text.find_last_not_of(" \n") + 1);
  return text;
}

std::optional<uint64_t> parse_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return number;
}

uint64_t read_system_number(const std::string& path) {
  return parse_number(read_system_file(path)).value_or(0);
}

}  // namespace tenon::core
