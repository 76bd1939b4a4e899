#include "machine/quota.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <vector>

#include <tenon/sdk/operators.hpp>

#include "machine/system_files.hpp"

namespace tenon::core {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(take_until(text, separator));
  }
  return parts;
}

bool names_cpu(std::string_view controllers) {
  return std::ranges::count(split(controllers, ','), "cpu") != 0;
}

/// The table of mounts writes a space as \040. The root becomes empty, so that paths can be joined.
std::string mount_path(std::string_view field) {
  std::string path;
  for (size_t i = 0; i < field.size(); ++i) {
    const char* digits = field.data() + i + 1;
    unsigned char code = 0;
    if (field[i] == '\\' && i + 3 < field.size() &&
        std::from_chars(digits, digits + 3, code, 8).ptr == digits + 3) {
      path += static_cast<char>(code);
      i += 3;
    } else {
      path += field[i];
    }
  }
  return path == "/" ? "" : path;
}

/// This process's group in the hierarchy that has the CPU controller.
struct Group {
  std::string path;
  bool is_version_1 = false;
};

/// Each line is NUMBER:CONTROLLERS:PATH. A controller that version 1 has is missing from version 2.
std::optional<Group> find_group(std::string_view table) {
  std::optional<Group> group;
  for (std::string_view line : split(table, '\n')) {
    const std::string_view number = take_until(line, ':');
    const bool is_version_1 = names_cpu(take_until(line, ':'));
    if (is_version_1 || (number == "0" && !group)) {
      group = {std::string(line == "/" ? "" : line), is_version_1};
    }
  }
  return group;
}

/// No limit is "-1" in version 1 and "max" in version 2.
std::optional<double> read_limit(const std::string& folder, bool is_version_1) {
  uint64_t time = 0;
  uint64_t period = 0;
  if (is_version_1) {
    time = read_system_number(folder + "/cpu.cfs_quota_us");
    period = read_system_number(folder + "/cpu.cfs_period_us");
  } else {
    const std::string text = read_system_file(folder + "/cpu.max");
    std::string_view rest = text;
    time = parse_number(take_until(rest, ' ')).value_or(0);
    period = parse_number(rest).value_or(0);
  }
  if (time == 0 || period == 0) {
    return std::nullopt;
  }
  return static_cast<double>(time) / static_cast<double>(period);
}

/// The folders of the group and of those above it, as far as this line of mountinfo shows them. Its
/// fields are: three numbers, the part of the hierarchy that is mounted, where, a varying number of
/// options, "-", the type, the source and the file system's options.
std::vector<std::string> folders_in_mount(std::string_view line, const Group& group) {
  const size_t dash = line.find(" - ");
  if (dash == std::string_view::npos) {
    return {};
  }
  const std::vector<std::string_view> mount = split(line.substr(0, dash), ' ');
  const std::vector<std::string_view> system = split(line.substr(dash + 3), ' ');
  if (mount.size() < 5 || system.size() < 3 ||
      (group.is_version_1 ? system[0] != "cgroup" || !names_cpu(system[2])
                          : system[0] != "cgroup2")) {
    return {};
  }
  // A container is often given its own group as the top of the mount.
  const std::string top = mount_path(mount[3]);
  if (!(group.path + '/').starts_with(top + '/')) {
    return {};
  }
  std::vector<std::string> folders{mount_path(mount[4])};
  for (const std::string_view name : split(std::string_view(group.path).substr(top.size()), '/')) {
    if (name == "..") {
      return {};  // The process is outside its namespace's groups.
    }
    if (!name.empty()) {
      folders.push_back(folders.back() + '/' + std::string(name));
    }
  }
  return folders;
}

}  // namespace

std::optional<double> read_cpu_quota(const std::string& root) {
  const std::optional<Group> group = find_group(read_system_file(root + "/proc/self/cgroup"));
  if (!group) {
    return std::nullopt;
  }
  std::optional<double> least;
  const std::string mounts = read_system_file(root + "/proc/self/mountinfo");
  for (const std::string_view line : split(mounts, '\n')) {
    for (const std::string& folder : folders_in_mount(line, *group)) {
      if (const std::optional<double> limit = read_limit(root + folder, group->is_version_1)) {
        least = std::min(*limit, least.value_or(*limit));
      }
    }
  }
  return least;
}

}  // namespace tenon::core
