#include "api.hpp"

#include <cstdlib>

#include <tenon/sdk/error.hpp>
#include <tenon/sdk/operators.hpp>

namespace tenon::npu::openvino {
namespace {

/// Releases are numbered by year. This is the oldest that the plugin has been tried with.
constexpr int kOldestRelease = 2025;

std::string read_version(const DdkLibrary& library) {
  const auto get = library.function<decltype(ov_get_openvino_version)>("ov_get_openvino_version");
  const auto release = library.function<decltype(ov_version_free)>("ov_version_free");
  ov_version_t version{};
  if (get(&version) != OK) {
    throw Error(TENON_UNSUPPORTED, library.path() +
                                       " does not tell its version; install it again "
                                       "with `scripts/install-ddk openvino`");
  }
  const std::string build = version.buildNumber;
  release(&version);
  if (std::strtol(build.c_str(), nullptr, 10) < kOldestRelease) {
    throw Error(TENON_UNSUPPORTED, "its DDK is too old: " + library.path() + " is OpenVINO " +
                                       build + ", and " + std::to_string(kOldestRelease) +
                                       ".0 or later is needed; install it with "
                                       "`scripts/install-ddk openvino`");
  }
  return "OpenVINO " + build;
}

/// One line, without those that only say through which of OpenVINO's sources an exception passed.
std::string essence_of(std::string_view message) {
  std::string words;
  while (!message.empty()) {
    const std::string_view line = take_until(message, '\n');
    const bool is_place = line.starts_with("Exception from ") || line.starts_with("Check '");
    if (!line.empty() && !(is_place && line.ends_with(':'))) {
      words += words.empty() ? "" : " ";
      words += line;
    }
  }
  return words;
}

}  // namespace

Api::Api(const DdkLibrary& library) : version(read_version(library)) {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define TENON_RESOLVE(name) name = library.function<decltype(::name)>(#name);
  TENON_OPENVINO_FUNCTIONS(TENON_RESOLVE)
#undef TENON_RESOLVE
}

void Api::check(ov_status_e status, tenon_status failure, std::string_view doing) const {
  if (status == OK) {
    return;
  }
  // A wrong argument leaves the message of an earlier failure in place.
  const Owned<const char> last(status != INVALID_C_PARAM ? ov_get_last_err_msg() : nullptr,
                               ov_free);
  const std::string words = last ? essence_of(last.get()) : "";
  throw Error(failure, "OpenVINO cannot " + std::string(doing) + ": " +
                           (words.empty() ? ov_get_error_info(status) : words));
}

const Api& api() {
  static const Api kApi = [] {
    const std::string file = "libopenvino_c.so";
    return Api(DdkLibrary(find_library(find_ddk("openvino", file), file)));
  }();
  return kApi;
}

}  // namespace tenon::npu::openvino
