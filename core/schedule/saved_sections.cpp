#include "schedule/saved_sections.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "cache/backend_cache.hpp"
#include "cache/fingerprint.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// Those made on such a device come before those for a target, which may be another chip.
std::vector<CacheSection> find_sections(std::span<const CacheSection> sections,
                                        const Backend& backend) {
  std::vector<CacheSection> found;
  for (const CacheSection& section : sections) {
    if (section.plugin == backend.name() &&
        describe_misfit(section.fingerprint, backend.fingerprint()).empty()) {
      found.insert(is_for_target(section.fingerprint) ? found.end() : found.begin(), section);
    }
  }
  return found;
}

/// Empty if nothing is lost: a fallback that the file does not name probably has no part to run.
std::string explain_absence(std::span<const CacheSection> sections, const Backend& backend,
                            bool is_first_choice) {
  std::set<std::string> plugins;
  for (const CacheSection& section : sections) {
    if (section.plugin == backend.name()) {
      return "it does not fit (" + describe_misfit(section.fingerprint, backend.fingerprint()) +
             ")";
    }
    plugins.insert(section.plugin);
  }
  return is_first_choice && !plugins.empty() ? "it is for " + join(plugins, " and ") : "";
}

Warn refuse_misfits(const std::string& plugin, const std::string& file) {
  return [=](const std::string& why) {
    throw Error(TENON_STALE_BLOB,
                fmt::format("{} cannot use what was compiled into {}, since {}, and strict mode "
                            "forbids compiling again; run `tenon compile` for this device",
                            plugin, file, why));
  };
}

Warn warn_of_misfits(const Backend& backend, const std::string& file, bool may_compile,
                     const Warn& warn) {
  const bool gives_up = !may_compile && backend.plugin().table().import_program != nullptr;
  return [=, plugin = backend.name()](const std::string& why) {
    warn(fmt::format(
        "{} {} instead of using what was compiled into {}, since {}; run `tenon compile` again for "
        "a quick start",
        plugin, gives_up ? "leaves its part to the next backend" : "compiles again", file, why));
  };
}

}  // namespace

void attach_sections(const std::shared_ptr<const SavedModel>& saved, const BackendList& backends,
                     const Options& options, const Warn& warn) {
  const bool uses_sections = options.uses_saved_sections();
  std::span<const CacheSection> sections;
  if (uses_sections) {
    sections = saved->sections;
  }
  for (const ListedBackend& entry : backends.entries) {
    Backend& backend = *entry.backend;
    const auto cache = std::make_shared<BackendCache>();
    cache->weights = {saved, &saved->weights};
    cache->may_compile = options.compiles_new_sizes;
    // An NPU's compile can take minutes, which an app that is strict does not expect.
    const bool is_npu = backend.plugin().table().device_class == TENON_CLASS_NPU;
    const bool has_section =
        std::ranges::count(sections, backend.name(), &CacheSection::plugin) != 0;
    cache->warn = options.strict && entry.is_requested && is_npu && has_section
                      ? refuse_misfits(backend.name(), saved->subject)
                      : warn_of_misfits(backend, saved->subject, cache->may_compile, warn);
    const bool is_first_choice = &backend == &backends[0] && &backend != &backends.reference();
    if (std::vector<CacheSection> found = find_sections(sections, backend); !found.empty()) {
      cache->section = std::move(found.front());
      cache->alternatives.assign(found.begin() + 1, found.end());
    } else if (uses_sections && saved->has_lost_sections && is_first_choice) {
      cache->warn("its index is damaged");
    } else if (const std::string why = explain_absence(sections, backend, is_first_choice);
               !why.empty()) {
      cache->warn(why);
    }
    backend.use_cache(cache);
  }
}

}  // namespace tenon::core
