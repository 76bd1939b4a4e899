#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <tenon/plugin.h>

#include "cache/section.hpp"
#include "cache/weight_ledger.hpp"

namespace tenon::core {

/// One backend's section of a .tenon file, being read or being made.
struct BackendCache {
  CacheSection section;  ///< Empty if the file has none that fits.
  bool is_recording = false;

  /// Others that fit. Only the plugin can tell which absent chip a section was made for.
  std::vector<CacheSection> alternatives;
  std::shared_ptr<const WeightLedger> weights;  ///< Null unless the model is from a .tenon file.

  /// Is told why something saved cannot be used. It throws where that is an error.
  std::function<void(const std::string&)> warn;

  /// Whether a plugin that saves programs may compile one that the section lacks.
  bool may_compile = true;

  /// The packings and programs that it had, and those that had to be made.
  std::atomic<uint64_t> hits{0};
  std::atomic<uint64_t> misses{0};

  /// Puts the section behind its alternatives.
  void turn_to_next();
};

inline bool is_program_key(const std::string& key) {
  return key.starts_with("program ");
}

inline bool is_packing_key(const std::string& key) {
  return key.starts_with("packing ");
}

/// What a plugin learned by failing to compile is saved too, so that the model is cut into the same
/// partitions when it is loaded, with no compile.
void record_refusal(BackendCache& cache, const tenon_graph& graph, uint32_t node,
                    const std::string& reason);
std::optional<std::string> find_refusal(const BackendCache& cache, const tenon_graph& graph,
                                        uint32_t node);

/// The cache, while one partition is compiled. Entries are keyed by the contents of constants, so
/// those that lowering derives are found again too. Whatever it hands out has passed its checksum.
class CacheVisit {
 public:
  CacheVisit(BackendCache& cache, const tenon_graph& graph, ThreadTeam* team);

  /// Tells it of each packing that the plugin asks for, whether or not the store has it.
  void note(const tenon_packing& packing);

  /// The bytes of a packing that the store lacks; nothing if the store is to fill them.
  std::optional<SharedBytes> find(const tenon_packing& packing, bool is_importing);

  /// `settings` spells out all that the program depends on beside the graph and the fingerprint.
  std::optional<SharedBytes> find_program(const std::string& settings);
  void record_program(const std::string& settings, std::string_view bytes);

  /// Once the program is made: checks the weights that it reads unpacked, and keeps what was
  /// recorded.
  void finish();

 private:
  uint64_t checksum_of(const tenon_value& constant);
  std::string program_key(const std::string& settings);
  std::optional<SharedBytes> look_up(const std::string& key);

  BackendCache& cache_;
  const tenon_graph& graph_;
  ThreadTeam* team_;
  std::map<uint64_t, const tenon_value*> constants_;  ///< By id, as are the next two.
  std::map<uint64_t, uint64_t> checksums_;
  std::set<uint64_t> packed_;
  std::map<std::string, CacheEntry> recorded_;
};

}  // namespace tenon::core
