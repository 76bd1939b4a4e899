// How the ABI's graphs and packings cross to another process. Both sides are here, so that they
// change together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tenon/plugin.h>

#include "isolation/channel.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {

/// For as long as one of these is held, the receiver keeps that constant.
using ConstantLeases = std::vector<std::shared_ptr<const void>>;

/// Sends graphs to one receiver, each constant only if that lacks it. Not thread-safe, though
/// leases may be dropped on any thread.
class GraphSender {
 public:
  ConstantLeases send(Channel& channel, const tenon_graph& graph);

 private:
  std::map<uint64_t, std::weak_ptr<const void>> sent_;  ///< By constant_id.
};

/// The receiver's constants, by constant_id.
using ReceivedConstants = std::map<uint64_t, std::shared_ptr<const Buffer>>;

class ReceivedGraph {
 public:
  /// Adds to `constants`, and removes those whose leases have ended.
  ReceivedGraph(Channel& channel, ReceivedConstants& constants);

  const tenon_graph& graph() const { return graph_; }

  /// What a program that is compiled from it must keep.
  const ConstantLeases& constants() const { return constants_; }

 private:
  template <typename T>
  const T* keep(std::vector<T> items);

  template <typename T, typename Count>
  const T* get_list(Channel& channel, Count& count);

  const char* get_text(Channel& channel);
  const tenon_value* get_value(Channel& channel, ReceivedConstants& constants);
  const tenon_node* get_node(Channel& channel);
  const tenon_quantization* get_quantization(Channel& channel);

  tenon_graph graph_;
  ConstantLeases constants_;
  std::vector<std::shared_ptr<const void>> parts_;  ///< All else that `graph_` points to.
};

/// Sends all of a packing but how to fill it.
void put_packing(Channel& channel, const tenon_packing& packing);

/// A packing's description, with storage of its own.
class PackingDescription {
 public:
  explicit PackingDescription(Channel& channel);
  explicit PackingDescription(const tenon_packing& packing);

  /// It points into this object, and has no `fill`.
  tenon_packing packing() const;

 private:
  std::vector<uint64_t> constant_ids_;
  std::string format_;
  uint64_t bytes_;
  uint32_t on_device_;
};

/// Where a run's operands lie in a mailbox: the graph's inputs, and then its outputs.
struct OperandLayout {
  struct Slot {
    size_t offset;
    size_t bytes;
  };

  explicit OperandLayout(const tenon_graph& graph);

  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  size_t bytes = 0;
};

}  // namespace tenon::core
