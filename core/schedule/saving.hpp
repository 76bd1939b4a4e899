// A model to a .tenon file, with what its backends make of it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <tenon/tenon.h>

#include "cache/section.hpp"
#include "schedule/model.hpp"

namespace tenon::core {

struct SavedFile {
  uint64_t bytes = 0;
  std::vector<std::vector<Extents>> sizes;  ///< The sets of input sizes that were compiled for.
  std::vector<CacheSection> sections;
  std::vector<std::string> warnings;
};

/// tenon_model_save states the contract.
SavedFile save_model(const Model& model, const std::string& path,
                     std::span<const tenon_tensor> shapes);

}  // namespace tenon::core
