#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tenon::core {

/// Bytes that stay valid, and unchanged, for as long as a copy of `owner` lives.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// Maps a regular file for reading. Errors name the path.
SharedBytes map_file(const std::string& path);

/// If the bytes are from map_file, their pages, and some around them, stop counting as the
/// process's memory until they are read again. Other bytes are left alone.
void release_pages(const SharedBytes& bytes);

}  // namespace tenon::core
