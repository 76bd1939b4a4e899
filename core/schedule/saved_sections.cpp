#include "schedule/saved_sections.hpp"

#include <set>
#include <span>

#include "cache/backend_cache.hpp"
#include "cache/fingerprint.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// A section made on such a device is preferred to one for a target, which may be another chip.
const CacheSection* find_section(std::span<const CacheSection> sections, const Backend& backend) {
  const CacheSection* best = nullptr;
  for (const CacheSection& section : sections) {
    if (section.plugin == backend.name() &&
        describe_misfit(section.fingerprint, backend.fingerprint()).empty() &&
        (best == nullptr || is_for_target(best->fingerprint))) {
      best = &section;
    }
  }
  return best;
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

}  // namespace

void attach_sections(const std::shared_ptr<const SavedModel>& saved, const BackendList& backends,
                     bool uses_sections, const std::function<void(const std::string&)>& warn) {
  std::span<const CacheSection> sections;
  if (uses_sections) {
    sections = saved->sections;
  }
  for (const ListedBackend& entry : backends.entries) {
    Backend& backend = *entry.backend;
    const auto cache = std::make_shared<BackendCache>();
    cache->weights = {saved, &saved->weights};
    cache->warn = [warn, subject = saved->subject, name = backend.name()](const std::string& why) {
      warn(fmt::format(
          "{} compiles again instead of using what was compiled into {}, since {}; run `tenon "
          "compile` again for a quick start",
          name, subject, why));
    };
    const bool is_first_choice = &backend == &backends[0] && &backend != &backends.reference();
    if (const CacheSection* section = find_section(sections, backend)) {
      cache->section = *section;
      cache->is_for_target = is_for_target(section->fingerprint);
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
