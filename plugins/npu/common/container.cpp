// Five lines, and then the program: the format, the digest of all that follows it, the chip, the
// DDK and the model.
#include "container.hpp"

#include <algorithm>

#include "digest.hpp"

namespace tenon::npu {
namespace {

constexpr std::string_view kFormat = "Tenon NPU program 1";

std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

std::string make_container(const Platform& platform, std::string_view model,
                           std::string_view program) {
  std::string body = on_one_line(platform.chip) + '\n' + on_one_line(platform.ddk) + '\n';
  body.append(model).append("\n").append(program);
  return std::string(kFormat) + '\n' + digest(body) + '\n' + body;
}

std::string_view open_container(std::string_view container, const Platform& platform,
                                std::string_view model) {
  if (take_until(container, '\n') != kFormat) {
    throw Error(TENON_STALE_BLOB, "the program is damaged, or is of another format");
  }
  const std::string_view checksum = take_until(container, '\n');
  if (checksum != digest(container)) {
    throw Error(TENON_STALE_BLOB, "the program is damaged: its checksum is wrong");
  }
  const std::string chip(take_until(container, '\n'));
  if (chip != on_one_line(platform.chip)) {
    throw Error(TENON_STALE_BLOB,
                "the program is for the chip " + chip + ", and this is " + platform.chip);
  }
  const std::string ddk(take_until(container, '\n'));
  if (ddk != on_one_line(platform.ddk)) {
    throw Error(TENON_STALE_BLOB,
                "the program was compiled by " + ddk + ", and the DDK here is " + platform.ddk);
  }
  if (take_until(container, '\n') != model) {
    throw Error(TENON_STALE_BLOB, "the program was compiled from another graph");
  }
  return container;
}

}  // namespace tenon::npu
