// Reading and writing whole files, and telling what one is from its content.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::tools {

/// Reads a file or a pipe. A failure's message leaves naming the file to the caller.
std::string read_file(const std::string& path);

/// Fails with what the content is, and the remedy, if it is something that people give by mistake
/// for an input or for labels: an empty file, a Git LFS pointer, a web page, an archive and so on.
void refuse_mistaken_content(std::string_view content);

/// Files that appear under their names only once all of them have been written.
class StagedFiles {
 public:
  /// Creates the folder if need be.
  explicit StagedFiles(std::filesystem::path folder);
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles();

  /// Returns the path that the file will have.
  std::string write(const std::string& name, std::initializer_list<std::string_view> pieces);
  void commit();

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace tenon::tools
