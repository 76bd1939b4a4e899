#include "tools/files/file_content.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include <unistd.h>

#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

using namespace std::string_view_literals;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view complaint;
};

constexpr std::array<Signature, 11> kMistakes{{
    {0, "version https://git-lfs",
     "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"},
    {0, "PK\x03\x04",
     "a zip archive, such as a .npz or a PyTorch .pt; save each array by itself with numpy.save"},
    {0, "\x1f\x8b\x08", "compressed with gzip; unpack it first"},
    {0, "GIF87a", "a GIF picture; convert it to PNG or JPEG"},
    {0, "GIF89a", "a GIF picture; convert it to PNG or JPEG"},
    {8, "WEBPVP8", "a WebP picture; convert it to PNG or JPEG"},
    {0, "II*\0"sv, "a TIFF picture; convert it to PNG or JPEG"},
    {0, "MM\0*"sv, "a TIFF picture; convert it to PNG or JPEG"},
    {4, "ftyphei", "a HEIC picture; convert it to PNG or JPEG"},
    {4, "ftypmif1", "a HEIF picture; convert it to PNG or JPEG"},
    {4, "ftypavif", "an AVIF picture; convert it to PNG or JPEG"},
}};

bool has_at(std::string_view content, size_t offset, std::string_view bytes) {
  return content.size() >= offset && content.substr(offset).starts_with(bytes);
}

bool is_web_page(std::string_view content) {
  const size_t first = content.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  std::string start(content.substr(std::min(first, content.size()), 16));
  for (char& letter : start) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return start.starts_with("<!doctype html") || start.starts_with("<html");
}

std::filesystem::path partial_path(const std::filesystem::path& path) {
  return path.parent_path() / fmt::format(".{}.{}.partial", path.filename().string(), getpid());
}

}  // namespace

std::string read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) {
    fail("{}", errno == ENOENT ? "there is no such file" : std::strerror(errno));
  }
  std::string content;
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    const size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) {
      fail("{}", errno == EISDIR ? "it is a folder; name a file in it" : std::strerror(errno));
    }
    content.append(block.data(), count);
  }
  return content;
}

void refuse_mistaken_content(std::string_view content) {
  if (content.empty()) {
    fail("the file is empty; copy or download it again");
  }
  if (is_web_page(content)) {
    fail("it is an HTML page, not the file itself; download it again from the raw file's address");
  }
  if (content.starts_with("BM") && has_at(content, 6, "\0\0\0\0"sv)) {
    fail("it is a BMP picture; convert it to PNG or JPEG");
  }
  for (const Signature& mistake : kMistakes) {
    if (has_at(content, mistake.offset, mistake.bytes)) {
      fail("it is {}", mistake.complaint);
    }
  }
}

StagedFiles::StagedFiles(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) {
    fail("cannot make the folder \"{}\": {}", folder_.string(), error.message());
  }
}

StagedFiles::~StagedFiles() {
  for (const std::filesystem::path& path : paths_) {
    std::error_code ignored;
    std::filesystem::remove(partial_path(path), ignored);
  }
}

std::string StagedFiles::write(const std::string& name,
                               std::initializer_list<std::string_view> pieces) {
  const std::filesystem::path& path = paths_.emplace_back(folder_ / name);
  if (std::filesystem::is_directory(path)) {
    fail("cannot write \"{}\": a folder has that name", path.string());
  }
  File file(std::fopen(partial_path(path).c_str(), "wb"));
  const auto put = [&](std::string_view piece) {
    return piece.empty() || std::fwrite(piece.data(), piece.size(), 1, file.get()) == 1;
  };
  if (!file || !std::ranges::all_of(pieces, put) || std::fclose(file.release()) != 0) {
    const char* reason = std::strerror(errno);
    fail("cannot write \"{}\": {}", path.string(), reason);
  }
  return path.string();
}

void StagedFiles::commit() {
  for (const std::filesystem::path& path : paths_) {
    std::error_code error;
    std::filesystem::rename(partial_path(path), path, error);
    if (error) {
      fail("cannot write \"{}\": {}", path.string(), error.message());
    }
  }
  paths_.clear();
}

}  // namespace tenon::tools
