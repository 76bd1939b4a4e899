#include "tools/files/report_file.hpp"

#include <cerrno>
#include <cstring>

#include <unistd.h>

#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

/// Follows links, since renaming onto a link, a pipe or a device would replace it.
std::filesystem::path checked(const std::string& name) {
  std::error_code error;
  std::filesystem::path path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(name), error);
  if (error) {
    fail("cannot write \"{}\": {}", name, error.message());
  }
  const bool is_taken = std::filesystem::exists(path) && !std::filesystem::is_regular_file(path);
  if (is_taken || !path.has_filename()) {
    fail("cannot write \"{}\": it is a folder, a pipe or a device; name an ordinary file", name);
  }
  return path;
}

}  // namespace

ReportFile::ReportFile(const std::string& name)
    : path_(checked(name)), staged_(path_.parent_path()) {
  if (access(path_.parent_path().c_str(), W_OK) != 0) {
    const char* reason = std::strerror(errno);
    fail("cannot write \"{}\": {}", name, reason);
  }
}

}  // namespace tenon::tools
