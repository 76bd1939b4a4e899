#include "tests/core/fake_system.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <unistd.h>

#include "machine/affinity.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core::test {

namespace fs = std::filesystem;

FakeSystem::FakeSystem(const std::vector<Cluster>& clusters)
    : root_((fs::temp_directory_path() / "tenon-system-XXXXXX").string()) {
  if (mkdtemp(root_.data()) == nullptr) {
    throw std::runtime_error("cannot make " + root_);
  }
  size_t first = 0;
  for (const Cluster& cluster : clusters) {
    const std::string policy = fmt::format("cpufreq/policy{}", first);
    std::string related;
    for (size_t core = first; core < first + cluster.cores; ++core) {
      add_core(core, cluster, policy);
      related += fmt::format("{} ", core);
    }
    if (cluster.kilohertz != 0) {
      write_number(policy + "/cpuinfo_max_freq", cluster.kilohertz);
      write(policy + "/related_cpus", related);
    }
    first += cluster.cores;
    write("present", fmt::format("0-{}", first - 1));
  }
}

FakeSystem::~FakeSystem() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void FakeSystem::add_core(size_t core, const Cluster& cluster, const std::string& policy) const {
  const std::string folder = fmt::format("cpu{}/", core);
  const auto add_cache = [&](int index, uint64_t level, const char* type, uint64_t kibibytes) {
    const std::string cache = fmt::format("{}cache/index{}/", folder, index);
    write_number(cache + "level", level);
    write(cache + "type", type);
    write_number(cache + "size", kibibytes, "K");
  };
  add_cache(0, 1, "Data", cluster.l1_kibibytes);
  add_cache(1, 1, "Instruction", 16);
  add_cache(2, 2, "Unified", cluster.l2_kibibytes);
  write_number(folder + "cpu_capacity", cluster.capacity);
  if (cluster.kilohertz != 0) {
    fs::create_directory_symlink("../" + policy, full_path(folder + "cpufreq"));
  }
}

std::string FakeSystem::full_path(const std::string& path) const {
  return root_ + (path.starts_with('/') ? "" : "/sys/devices/system/cpu/") + path;
}

void FakeSystem::write(const std::string& path, const std::string& text) const {
  fs::create_directories(fs::path(full_path(path)).parent_path());
  std::ofstream(full_path(path)) << text << '\n';
}

void FakeSystem::write_number(const std::string& path, uint64_t number, const char* unit) const {
  if (number != 0) {
    write(path, std::to_string(number) + unit);
  }
}

void FakeSystem::remove(const std::string& path) const {
  REQUIRE(fs::remove_all(full_path(path)) > 0);
}

Options FakeSystem::options(Settings settings) const {
  Options options = make_options(settings);
  options.system_root = root_;
  return options;
}

std::vector<Cluster> real_cores_as_little_and_big() {
  const std::vector<size_t> cores = numbers_of(cores_of_this_thread());
  if (cores.size() < 2 || available_threads() < 2) {
    MESSAGE("skipped: needs two cores");
    return {};
  }
  return {{cores[0] + 1, 400, 0, 8, 16}, {cores.back() - cores[0], 1024, 0, 128, 4096}};
}

}  // namespace tenon::core::test
