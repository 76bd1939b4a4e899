// The only file that uses Boost.DLL.
#include "loader/library.hpp"

#include <cfenv>
#include <cstring>
#include <filesystem>

#include <link.h>

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>

#include "formats/mapped_file.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

std::string find_own_folder() {
  std::error_code error;
  const std::filesystem::path file = boost::dll::this_line_location(error);
  return error ? "" : std::filesystem::weakly_canonical(file, error).parent_path().string();
}

// The loader may know this library by a relative path, so ask before the app can change folders.
const std::string kOwnFolder = find_own_folder();

/// The system's loader maps a segment that lies past the file's end, and dies of SIGBUS on touching
/// it. Any other fault is left for that loader to name.
void check_whole(const std::string& path) {
  SharedBytes file;
  catch_errors([&] { file = map_file(path); }, [](const char* /*message*/) {});
  const size_t size = file.view.size();
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  if (size < sizeof header || !file.view.starts_with(ELFMAG)) {
    return;
  }
  std::memcpy(&header, file.view.data(), sizeof header);
  if (header.e_ehsize != sizeof header || header.e_phentsize != sizeof segment) {
    return;
  }
  const auto require = [size](uint64_t offset, uint64_t bytes) {
    if (offset > size || bytes > size - offset) {
      throw invalid(
          "the file is truncated: it has {} bytes, but its headers name {} at offset {}; copy or "
          "install it again",
          size, bytes, offset);
    }
  };
  require(header.e_phoff, header.e_phnum * sizeof segment);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    std::memcpy(&segment, file.view.data() + header.e_phoff + i * sizeof segment, sizeof segment);
    if (segment.p_type == PT_LOAD) {
      require(segment.p_offset, segment.p_filesz);
    }
  }
}

/// A library that was linked with -ffast-math makes its loader's thread flush subnormals to zero.
class FloatModeKeeper {
 public:
  FloatModeKeeper() { std::fegetenv(&mode_); }
  FloatModeKeeper(const FloatModeKeeper&) = delete;
  FloatModeKeeper& operator=(const FloatModeKeeper&) = delete;
  ~FloatModeKeeper() { std::fesetenv(&mode_); }

 private:
  std::fenv_t mode_{};
};

}  // namespace

Library load_library(const std::string& path) {
  namespace mode = boost::dll::load_mode;
  constexpr const char* kEntry = "tenon_plugin_entry";
  if (path.find('/') != std::string::npos) {
    check_whole(path);
  }
  std::shared_ptr<boost::dll::shared_library> library;
  try {
    const FloatModeKeeper keeper;
    library = std::make_shared<boost::dll::shared_library>(
        path, mode::rtld_now | mode::rtld_local | mode::search_system_folders);
  } catch (const std::system_error& error) {
    // The system's reason is inside Boost's text, before a meaningless error code.
    std::string_view reason = error.what();
    constexpr std::string_view kMarker = "dlerror system message: ";
    if (const size_t marker = reason.find(kMarker); marker != std::string_view::npos) {
      reason = reason.substr(marker + kMarker.size());
      reason = reason.substr(0, reason.rfind(')'));
    }
    throw invalid("the system cannot load it ({})", reason);
  }
  if (!library->has(kEntry)) {
    throw invalid("it does not export {}", kEntry);
  }
  return {library, &library->get<const tenon_plugin*()>(kEntry)};
}

std::string own_folder() {
  return kOwnFolder;
}

}  // namespace tenon::core
