// An input stands in turn for an entry's file, a decision of `auto`, and tuning results.
#include <cstring>

#include <tenon/sdk/error.hpp>

#include "cache/cache_folder.hpp"
#include "cache/checksum.hpp"
#include "cache/disk_cache.hpp"
#include "placement/decision.hpp"
#include "plugins/common/gpu/tuning_table.hpp"
#include "tests/fuzz/exercise.hpp"

using namespace tenon;
using fuzz::require;

namespace {

void read_entry(std::string file) {
  // Anyone can forge the checksum, which follows the signature and covers the rest.
  constexpr size_t kCheckedFrom = 16;
  if (file.size() >= kCheckedFrom) {
    const uint64_t sum = core::checksum(std::string_view(file).substr(kCheckedFrom));
    std::memcpy(&file[kCheckedFrom - sizeof sum], &sum, sizeof sum);
  }
  const std::string key = "key";
  core::CacheOptions options;
  options.folder = fuzz::scratch_folder();
  fuzz::write_file(options.folder + "/" + core::entry_file_name(core::checksum(key)), file);
  if (const auto entry = core::DiskCache(options, core::Log({})).load(key)) {
    require(file.ends_with(std::string(entry->view) + key), "an entry is part of its file");
  }
}

void read_decision(std::string_view text) {
  constexpr size_t kSubjects = 3;
  constexpr size_t kBackends = 2;
  if (const auto decision = core::parse_decision(text, kSubjects, kBackends)) {
    require(decision->winner < decision->contenders.size(), "the winner took part");
    const auto again = core::parse_decision(core::serialize(*decision), kSubjects, kBackends);
    require(again && again->first_backends == decision->first_backends, "a decision reads back");
  }
}

void read_tuning(std::string_view text) {
  gpu::TuningTable table;
  try {
    table = gpu::parse_tuning(text, "input");
  } catch (const Error&) {
    return;
  }
  require(gpu::parse_tuning(gpu::format_tuning(table), "output") == table, "tuning reads back");
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input = fuzz::text_of(data, size);
  read_entry(std::string(input));
  read_decision(input);
  read_tuning(input);
  return 0;
}
