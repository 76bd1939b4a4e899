// Reads the kernel's small text files. Any of them may be missing or forbidden, which is no error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenon::core {

/// Without the white space at its end. Empty if it cannot be read.
std::string read_system_file(const std::string& path);

/// Nothing unless the whole text is a decimal number.
std::optional<uint64_t> parse_number(std::string_view text);

/// 0 unless the file holds one number.
uint64_t read_system_number(const std::string& path);

}  // namespace tenon::core
