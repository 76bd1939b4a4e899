#pragma once

#include <string>
#include <string_view>

namespace tenon::core {

/// A file that appears under its name whole or not at all. It takes the place of an existing one
/// without changing that one's bytes, so mappings of it stay valid. Errors name the path.
class StagedFile {
 public:
  explicit StagedFile(std::string path);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// Removes what was written, unless it was committed.
  ~StagedFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  std::string path_;
  std::string destination_;  ///< The path with its links followed.
  std::string temporary_;
  std::string pending_;
  int descriptor_ = -1;
};

}  // namespace tenon::core
