#include "formats/staged_file.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "graph/errors.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

Error cannot_write(const std::string& path, int code) {
  return {TENON_FAILED, fmt::format("cannot write \"{}\": {}", path,
                                    code == ENOENT ? "its folder does not exist"
                                                   : std::generic_category().message(code))};
}

}  // namespace

StagedFile::StagedFile(std::string path) : path_(std::move(path)), destination_(path_) {
  std::error_code ignored;
  if (const fs::file_status status = fs::status(path_, ignored); fs::is_regular_file(status)) {
    destination_ = fs::canonical(path_).string();
  } else if (fs::exists(status) || !fs::path(path_).has_filename()) {
    throw invalid("cannot write \"{}\": it is not a file's name", path_);
  }
  const fs::path folder = fs::path(destination_).parent_path();
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = (folder / fmt::format(".tenon-{}-{}.part", ::getpid(), attempt)).string();
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) {
      throw cannot_write(path_, errno);
    }
  }
}

StagedFile::~StagedFile() {
  ::close(descriptor_);
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
  }
}

// Whole, aligned huge pages let the system cache the file in such pages, which map much faster.
void StagedFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kHugePageBytes - pending_.size());
    pending_ += piece;
    bytes.remove_prefix(piece.size());
    if (pending_.size() == kHugePageBytes) {
      flush();
    }
  }
}

void StagedFile::flush() {
  for (std::string_view rest = pending_; !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      throw cannot_write(path_, errno);
    }
  }
  pending_.clear();
}

void StagedFile::commit() {
  flush();
  if (::fsync(descriptor_) != 0 || ::rename(temporary_.c_str(), destination_.c_str()) != 0) {
    throw cannot_write(path_, errno);
  }
  temporary_.clear();
}

}  // namespace tenon::core
