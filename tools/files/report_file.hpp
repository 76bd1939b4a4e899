#pragma once

#include <filesystem>
#include <string>

#include "tools/files/file_content.hpp"

namespace tenon::tools {

/// A file that appears whole or not at all. A wrong path fails here, before the work.
class ReportFile {
 public:
  explicit ReportFile(const std::string& name);

  const std::filesystem::path& path() const { return path_; }
  void write(const std::string& content) { staged_.write(path_.filename().string(), {content}); }
  void commit() { staged_.commit(); }

 private:
  std::filesystem::path path_;
  StagedFiles staged_;
};

}  // namespace tenon::tools
