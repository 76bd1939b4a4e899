#include "tuning_table.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tenon/sdk/error.hpp>
#include <tenon/sdk/operators.hpp>

namespace tenon::gpu {
namespace {

constexpr std::string_view kSignature = "tenon tuning ";
constexpr std::string_view kVersion = "1";
constexpr uint32_t kUnlimited = UINT32_MAX;
constexpr std::array<std::string_view, 4> kLevels{"none", "rapid", "normal", "exhaustive"};

struct Close {
  void operator()(FILE* file) const { std::fclose(file); }
  void operator()(char* text) const { std::free(text); }
  void operator()(DIR* folder) const { closedir(folder); }
};

[[noreturn]] void fail_with_errno(const char* action, const std::string& path) {
  const std::string cause = std::strerror(errno);
  throw Error(TENON_INVALID,
              std::string("cannot ") + action + " the tuning file \"" + path + "\": " + cause);
}

/// Editors and version control may have changed the ends of lines, and marked each joined file.
std::string_view take_line(std::string_view& text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (text.starts_with(kByteOrderMark)) {  // An empty file is only its mark.
    text.remove_prefix(kByteOrderMark.size());
  }
  const std::string_view line = take_until(text, '\n');
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

/// Whether it is the line that begins a file. Throws if that file's format is newer.
bool is_heading(std::string_view line, const std::string& source) {
  if (!line.starts_with(kSignature) ||
      line.find_first_not_of("0123456789", kSignature.size()) != std::string_view::npos) {
    return false;
  }
  if (line.substr(kSignature.size()) != kVersion) {
    throw Error(TENON_INVALID, "the tuning file \"" + source +
                                   "\" has a newer format than this plugin reads; update Tenon");
  }
  return true;
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

std::optional<TuningLevel> tuning_level_named(std::string_view name) {
  const auto* const found = std::ranges::find(kLevels, name);
  return found != kLevels.end() ? std::optional(static_cast<TuningLevel>(found - kLevels.begin()))
                                : std::nullopt;
}

void TuningResult::add_search(TuningLevel level, uint32_t budget) {
  uint32_t& most = seconds[static_cast<size_t>(level)];
  most = std::max(most, budget == 0 ? kUnlimited : budget);
}

bool TuningResult::covers(TuningLevel level, uint32_t budget) const {
  return level == TuningLevel::None ||
         *std::max_element(seconds.begin() + static_cast<size_t>(level), seconds.end()) >=
             (budget == 0 ? kUnlimited : budget);
}

std::string format_tuning(const TuningTable& table) {
  std::string text = std::string(kSignature).append(kVersion) + "\n";
  for (const auto& [key, result] : table) {
    for (size_t level = 0; level < kLevels.size(); ++level) {
      if (const uint32_t seconds = result.seconds[level]; seconds != 0) {
        text += key.first + "\t" + key.second + "\t" + result.kernel + "\t";
        text += kLevels[level];
        text += "\t" + std::to_string(seconds == kUnlimited ? 0 : seconds) + "\n";
      }
    }
  }
  return text;
}

TuningTable parse_tuning(std::string_view text, const std::string& source) {
  if (!is_heading(take_line(text), source)) {
    throw Error(TENON_INVALID, "\"" + source + "\" is no tuning file: its first line is not \"" +
                                   std::string(kSignature).append(kVersion) + "\" in UTF-8");
  }
  TuningTable table;
  for (size_t number = 2; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    if (line.empty() || is_heading(line, source)) {
      continue;
    }
    std::array<std::string, 4> fields;
    for (std::string& field : fields) {
      field = take_until(line, '\t');
    }
    const std::optional<TuningLevel> level = tuning_level_named(fields[3]);
    uint32_t budget = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), budget);
    if (!level || error != std::errc() || end != line.data() + line.size()) {
      throw Error(TENON_INVALID, "line " + std::to_string(number) + " of the tuning file \"" +
                                     source + "\" is damaged; delete it, or export the file again");
    }
    TuningResult result{fields[2]};
    result.add_search(*level, budget);
    merge_tuning(table, {{{fields[0], fields[1]}, result}});
  }
  return table;
}

void merge_tuning(TuningTable& table, const TuningTable& added) {
  for (const auto& [key, result] : added) {
    TuningResult& kept = table[key];
    bool is_as_long = true;
    for (size_t level = 0; level < kLevels.size(); ++level) {
      const uint32_t seconds = kept.seconds[level];
      is_as_long &= seconds == 0 || result.covers(static_cast<TuningLevel>(level), seconds);
      kept.seconds[level] = std::max(seconds, result.seconds[level]);
    }
    if (is_as_long) {
      kept.kernel = result.kernel;
    }
  }
}

std::optional<TuningTable> read_tuning_file(const std::string& path) {
  const std::unique_ptr<FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  if (!file && errno == ENOENT) {
    return std::nullopt;
  }
  std::string text;
  std::array<char, 4096> piece{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file.get()));
    if (text.find(kSignature) > piece.size()) {
      break;  // Some other file, which may be huge.
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    fail_with_errno("read", path);
  }
  return text.empty() ? TuningTable() : parse_tuning(text, path);
}

void check_tuning_destination(const std::string& path) {
  if (struct stat old{}; stat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
    throw Error(TENON_INVALID,
                "cannot export tuning to \"" + path + "\", which is no ordinary file");
  }
  read_tuning_file(path);
  if (access(folder_of(path).c_str(), W_OK) != 0) {
    fail_with_errno("write", path);
  }
}

void add_to_tuning_file(const std::string& name, const TuningTable& added) {
  // A link stays a link.
  const std::unique_ptr<char, Close> target(realpath(name.c_str(), nullptr));
  const std::string path = target ? target.get() : name;
  // The lock is on the folder, since the file is about to be replaced.
  const std::unique_ptr<DIR, Close> folder(opendir(folder_of(path).c_str()));
  if (folder) {
    flock(dirfd(folder.get()), LOCK_EX);
  }
  const std::optional<TuningTable> before = read_tuning_file(path);
  TuningTable table = before.value_or(TuningTable());
  merge_tuning(table, added);
  if (table == before) {
    return;
  }
  const std::string text = format_tuning(table);
  const std::string draft = path + ".tenon-draft";
  const std::unique_ptr<FILE, Close> file(std::fopen(draft.c_str(), "wbe"));
  if (struct stat old{}; file && stat(path.c_str(), &old) == 0) {
    fchmod(fileno(file.get()), old.st_mode);
  }
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(draft.c_str());
    errno = cause;
    fail_with_errno("write", path);
  }
}

}  // namespace tenon::gpu
