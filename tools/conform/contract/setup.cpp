#include "setup.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "cache/disk_cache.hpp"
#include "cache/fingerprint.hpp"
#include "graph/errors.hpp"
#include "schedule/options.hpp"

namespace tenon::conform::contract {

Setup::Setup(Candidate candidate)
    : candidate_(std::move(candidate)), log_({.min_level = TENON_LOG_ERROR}) {
  const std::string name = plugin().name();
  for (const auto& [key, value] : candidate_.settings) {
    if (std::ranges::count(plugin().options(), key, &tenon_option::key) == 0) {
      const std::string known =
          core::join(plugin().options(), ", ", [](const tenon_option& each) { return each.key; });
      throw core::invalid("{} has no option \"{}\" (it has: {})", name, key,
                          known.empty() ? "none" : known);
    }
  }
  const tenon_plugin& table = plugin().table();
  if (!candidate_.target.empty() &&
      ((table.capabilities & TENON_CAN_CROSS_COMPILE) == 0 || table.export_program == nullptr)) {
    throw core::unsupported("{} cannot compile for an absent chip; leave the target out", name);
  }
  const std::vector<core::Device> devices = plugin().devices(log_);
  if (candidate_.device >= devices.size()) {
    throw core::invalid("{} has no device {}; the last is {}", name, candidate_.device,
                        devices.size() - 1);
  }
  device_ = devices[candidate_.device];
  choose_precisions();
  open_cache();
  try {
    shared();
  } catch (const Fault& found) {
    throw Error(found.status() != TENON_OK ? found.status() : TENON_FAILED, found.what());
  }
}

void Setup::choose_precisions() {
  core::Options options;
  options.set("precision", candidate_.precision);
  constexpr uint32_t kBoth = TENON_PRECISION_FP32 | TENON_PRECISION_FP16;
  const bool has_only_half = (device_.precisions & kBoth) == TENON_PRECISION_FP16;
  if (has_only_half && options.precision == core::Precision::Fp32) {
    throw core::unsupported("{} has only fp16; use the precision auto or fp16", device_.name);
  }
  if (has_only_half || options.precision == core::Precision::Fp16) {
    precisions_ = kBoth;
  }
}

void Setup::open_cache() {
  if (candidate_.cache_folder.empty()) {
    return;
  }
  const auto disk = std::make_shared<core::DiskCache>(
      core::CacheOptions{.folder = candidate_.cache_folder}, log_);
  const std::string prefix = core::disk_key_prefix(
      plugin().name(), core::make_fingerprint(plugin(), device_, config_for(kThreads)));
  cache_.emplace();
  cache_->load = [=](const std::string& key) {
    const std::optional<core::SharedBytes> found = disk->load(prefix + key);
    return found ? std::optional(std::string(found->view)) : std::nullopt;
  };
  cache_->store = [=](const std::string& key, const std::string& bytes) {
    disk->store(prefix + key, bytes);
  };
}

DType Setup::arithmetic() const {
  const bool is_half = (precisions_ & device_.precisions & TENON_PRECISION_FP16) != 0;
  return is_half ? DType::Float16 : DType::Float32;
}

const core::Plugin& Setup::plugin() {
  return plugin_ ? *plugin_ : plugin_.emplace(candidate_.location);
}

core::BackendConfig Setup::config_for(uint32_t threads) {
  core::BackendConfig config{candidate_.device, precisions_, {threads}};
  config.target = candidate_.target.empty() ? nullptr : candidate_.target.c_str();
  for (const tenon_option& option : plugin().options()) {
    const auto given = candidate_.settings.find(option.key);
    const bool is_given = given != candidate_.settings.end();
    config.settings.push_back(
        {option.key, is_given ? given->second.c_str() : option.default_value});
  }
  return config;
}

std::unique_ptr<Opened> Setup::open(uint32_t threads, size_t growth) {
  plugin().devices(log_);  // As the core does, before each backend.
  return std::make_unique<Opened>(plugin(), config_for(threads), growth);
}

const Opened& Setup::shared(uint32_t threads) {
  std::unique_ptr<Opened>& backend = shared_[threads];
  if (!backend) {
    backend = open(threads);
  }
  return *backend;
}

void Setup::unload() {
  shared_.clear();
  plugin_.reset();
}

}  // namespace tenon::conform::contract
