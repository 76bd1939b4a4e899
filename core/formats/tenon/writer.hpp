// Writes .tenon files, which open_model_file reads.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "cache/section.hpp"
#include "formats/source.hpp"

namespace tenon::core {

/// `graphs` are as simplify() returns them, for no pass runs on them again, and have inputs and
/// outputs in the ports' order. A model whose ranks depend on sizes has one for each set of sizes.
///
/// The file appears whole or not at all, and may take the place of one that is mapped. Returns its
/// size.
uint64_t write_tenon_file(const std::string& path, std::span<const Graph> graphs,
                          std::span<const Port> inputs, std::span<const Port> outputs,
                          std::span<const CacheSection> sections = {});

inline uint64_t write_tenon_file(const std::string& path, const Graph& graph,
                                 std::span<const Port> inputs, std::span<const Port> outputs) {
  return write_tenon_file(path, {&graph, 1}, inputs, outputs);
}

}  // namespace tenon::core
