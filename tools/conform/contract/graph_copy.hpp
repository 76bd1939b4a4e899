#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <tenon/plugin.h>

#include "pages.hpp"

namespace tenon::conform::contract {

/// What a newer host has in the fields that this version lacks.
inline constexpr char kUnknownByte = '\xA5';

/// A graph in memory of its own, which may be altered, lent, and taken back. It shares only the
/// elements of constants with its original.
class GraphCopy {
 public:
  /// Each struct that has a size gets `growth` more bytes, as from a newer host.
  explicit GraphCopy(const tenon_graph& original, size_t growth = 0);

  const tenon_graph& graph() const { return *graph_; }
  tenon_value& value(uint32_t index) { return const_cast<tenon_value&>(*graph_->values[index]); }
  tenon_node& node(uint32_t index) { return const_cast<tenon_node&>(*graph_->nodes[index]); }

  /// Copies into this memory.
  template <typename T>
  T* keep(const T* items, size_t count) {
    return static_cast<T*>(keep_bytes(items, count * sizeof(T), 0));
  }

  const char* keep(const char* text);

  /// The same for a struct that begins with its size, which grows.
  template <typename Struct>
  Struct* keep_versioned(const Struct& original) {
    auto* copy = static_cast<Struct*>(keep_bytes(&original, sizeof original, growth_));
    copy->size = static_cast<uint32_t>(sizeof original + growth_);
    return copy;
  }

  /// Ends the loan. Nothing but `verify` may follow.
  void revoke() { pages_.forbid(); }

  /// Throws a Fault if it was touched after the loan to `call` had ended.
  void verify(const char* call) const;

 private:
  void* keep_bytes(const void* source, size_t bytes, size_t growth);
  const tenon_value* keep_value(const tenon_value& original);
  const tenon_node* keep_node(const tenon_node& original);

  Pages pages_;
  size_t used_ = 0;
  size_t growth_;
  tenon_graph* graph_;
};

inline std::span<const tenon_node* const> nodes_of(const tenon_graph& graph) {
  return {graph.nodes, graph.node_count};
}

size_t bytes_of(const tenon_value& value);

/// Such as `"x" float32 2x3`.
std::string label_of(const tenon_value& value);

/// One line for each node, with the real sizes and attributes.
std::string listing_of(const tenon_graph& graph);

}  // namespace tenon::conform::contract
