#pragma once

#include <span>
#include <string>
#include <vector>

#include "cache/section.hpp"
#include "cache/weight_ledger.hpp"
#include "formats/mapped_file.hpp"
#include "formats/source.hpp"

namespace tenon::core {

/// What a .tenon file holds. The weights that a section stands in for have not been checked.
struct SavedModel {
  std::string subject;  ///< Names the file in messages.
  WeightLedger weights;
  std::vector<Graph> graphs;
  std::vector<CacheSection> sections;
  bool has_lost_sections = false;  ///< Their index is damaged.

  /// As Source::import.
  const Graph& graph_for(std::span<const Extents> inputs) const;
};

/// `file` is aligned to TENON_ALIGNMENT. Errors begin with `subject`.
Source read_tenon_file(const SharedBytes& file, const std::string& subject);

}  // namespace tenon::core
