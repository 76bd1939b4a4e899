// Programs that are made from earlier work: from other programs, blobs, the cache and packings.
#include <array>
#include <functional>
#include <string>
#include <vector>

#include "checks.hpp"
#include "conform/random.hpp"

namespace tenon::conform::contract {
namespace {

/// What one backend leaves for the next.
struct Legacy {
  Entries cached;
  Entries packings;
  std::vector<std::string> blobs;  ///< In the order of compiling, which every pass repeats.
};

Cache cache_in(Entries& entries) {
  return {[&entries](const std::string& key) {
            const auto found = entries.find(key);
            return found != entries.end() ? std::optional(found->second) : std::nullopt;
          },
          [&entries](const std::string& key, const std::string& bytes) { entries[key] = bytes; }};
}

/// A new backend, since one that has compiled the case before would not turn to the cache.
Legacy leave_legacy(Trial& trial) {
  Legacy legacy;
  const Cache* on_disk = trial.setup().usual_conditions().cache;
  const Cache recording{[&](const std::string& key) {
                          auto found = on_disk != nullptr ? on_disk->load(key) : std::nullopt;
                          return found ? std::optional(legacy.cached[key] = *found)
                                       : cache_in(legacy.cached).load(key);
                        },
                        [&](const std::string& key, const std::string& bytes) {
                          legacy.cached[key] = bytes;
                          if (on_disk != nullptr) {
                            on_disk->store(key, bytes);
                          }
                        }};
  const std::unique_ptr<Opened> backend = trial.setup().open();
  Treatment treatment{"while its work is saved",
                      backend.get(),
                      {.cache = &recording, .saved_packings = &legacy.packings}};
  treatment.compile = [&](Partition partition, const Partition* /*earlier*/) {
    legacy.blobs.emplace_back();
    auto program = std::make_unique<Program>(*backend, partition, treatment.conditions);
    if (trial.table().export_program != nullptr) {
      legacy.blobs.back() = program->export_blob();
    }
    return program;
  };
  trial.undergo(treatment);
  return legacy;
}

/// Runs the case on a new backend, which imports what `alter` makes of each blob. Returns whether
/// it took them all; the others are compiled.
bool import_all(Trial& trial, const std::string& description, const Legacy& legacy,
                const Conditions& conditions,
                const std::function<std::string(std::string)>& alter) {
  const std::unique_ptr<Opened> backend = trial.setup().open();
  Treatment treatment{description, backend.get(), conditions};
  size_t made = 0;
  bool took_all = true;
  treatment.compile = [&](Partition partition, const Partition* /*earlier*/) {
    const std::string blob = made < legacy.blobs.size() ? legacy.blobs[made] : "";
    ++made;
    const std::string given = alter(blob);
    std::unique_ptr<Program> program;
    const auto import = [&] {
      program = std::make_unique<Program>(*backend, partition, conditions, Origin{nullptr, &given});
    };
    if (!succeeds_unless(TENON_STALE_BLOB, import)) {
      // This throws for a partition that was declined in compile, and so has no blob.
      program = std::make_unique<Program>(*backend, partition, conditions);
      took_all = false;
    }
    return program;
  };
  trial.undergo(treatment);
  return took_all;
}

void compile_with(Trial& trial, const std::string& description, Entries cached, Entries packings) {
  const Cache cache = cache_in(cached);
  const std::unique_ptr<Opened> backend = trial.setup().open();
  trial.undergo({description, backend.get(), {.cache = &cache, .saved_packings = &packings}});
}

struct Damage {
  const char* description;
  std::string (*apply)(std::string bytes);
};

// The core checksums all that it saves, and finds a blob by a hash of its partition. So a plugin
// need not notice a flipped bit deep inside, or another partition's blob. It must notice what it
// can from a length and a header, which is how the bytes of another driver or chip differ.
constexpr auto kDamages = std::to_array<Damage>({
    {"empty", [](std::string bytes) { return bytes.erase(); }},
    {"cut to 3 bytes",
     [](std::string bytes) { return bytes.erase(std::min<size_t>(bytes.size(), 3)); }},
    {"cut in half", [](std::string bytes) { return bytes.erase(bytes.size() / 2); }},
    {"a byte short",
     [](std::string bytes) { return bytes.erase(bytes.size() - (bytes.empty() ? 0 : 1)); }},
    {"flipped in the first byte",
     [](std::string bytes) {
       return bytes.empty() ? bytes : bytes.replace(0, 1, 1, static_cast<char>(~bytes[0]));
     }},
    {"noise",
     [](std::string bytes) {
       Random random(bytes.size());
       for (char& byte : bytes) {
         byte = static_cast<char>(random.bits());
       }
       return bytes;
     }},
});

}  // namespace

void check_reshape(Trial& trial) {
  require_call(trial.table().reshape, "reshape");
  std::string refusal = "the case has no partition that comes in two sizes";
  bool has_reshaped = false;
  Treatment treatment = trial.treatment("reshaped");
  const Opened& backend = *treatment.backend;
  treatment.compile = [&](Partition partition, const Partition* earlier) {
    if (earlier != nullptr) {
      const Program from(backend, *earlier, treatment.conditions);
      try {
        auto program =
            std::make_unique<Program>(backend, partition, treatment.conditions, Origin{&from});
        from.verify();
        has_reshaped = true;
        return program;
      } catch (const Fault& found) {
        if (found.status() == TENON_OK) {
          throw;
        }
        refusal = found.what();
      }
    }
    return std::make_unique<Program>(backend, partition, treatment.conditions);
  };
  trial.undergo(treatment);
  if (!has_reshaped) {
    throw Declined(refusal);
  }
}

void check_export(Trial& trial) {
  require_call(trial.table().export_program, "export_program");
  Legacy legacy = leave_legacy(trial);
  const Cache cache = cache_in(legacy.cached);
  const auto as_it_is = [](std::string blob) { return blob; };
  if (!import_all(trial, "imported", legacy, {}, as_it_is) ||
      !import_all(trial, "imported with its cache and packings", legacy,
                  {.cache = &cache, .saved_packings = &legacy.packings}, as_it_is)) {
    throw fault("stale-blob", "import_program refuses what the same build and device exported");
  }
}

void check_cache(Trial& trial) {
  Legacy legacy = leave_legacy(trial);
  if (legacy.cached.empty() && legacy.packings.empty()) {
    throw Declined("it neither packs nor caches anything for this case");
  }
  compile_with(trial, "with saved cache entries and packings", legacy.cached, legacy.packings);
  // The core never hands out a damaged entry, but any may have been evicted or found damaged.
  if (legacy.cached.size() > 1) {
    legacy.cached.erase(legacy.cached.begin());
    compile_with(trial, "with all its cache entries but one", legacy.cached, {});
  }
}

void check_damaged(Trial& trial) {
  require_call(trial.table().import_program, "import_program");
  Legacy legacy = leave_legacy(trial);
  const Cache cache = cache_in(legacy.cached);
  for (const auto& [description, apply] : kDamages) {
    import_all(trial, fmt::format("with a blob that is {}", description), legacy, {.cache = &cache},
               apply);
  }
}

}  // namespace tenon::conform::contract
