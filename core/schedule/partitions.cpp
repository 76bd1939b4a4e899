#include "schedule/partitions.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>

namespace tenon::core {
namespace {

using ReadyNodes = std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>>;

NodeId computed_by(const Graph& graph, ValueId value) {
  const bool is_given = value == kNoValue || graph.producer(value, Op::Sizes) != nullptr;
  return is_given ? kNoNode : graph.values[value].producer;
}

/// Stays with one backend for as long as it has a node whose inputs are ready.
std::vector<Partition> group_nodes(const Graph& graph, std::span<const uint32_t> backends) {
  std::vector<std::vector<NodeId>> readers(graph.nodes.size());
  std::vector<size_t> awaited(graph.nodes.size());
  std::map<uint32_t, ReadyNodes> ready;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const ValueId input : graph.nodes[id].inputs) {
      if (const NodeId producer = computed_by(graph, input); producer != kNoNode) {
        readers[producer].push_back(id);
        ++awaited[id];
      }
    }
    if (awaited[id] == 0 && graph.nodes[id].op != Op::Sizes) {
      ready[backends[id]].push(id);
    }
  }

  std::vector<Partition> partitions;
  while (!ready.empty()) {
    const auto next =
        std::ranges::min_element(ready, {}, [](const auto& entry) { return entry.second.top(); });
    Partition& partition = partitions.emplace_back(Partition{next->first, {}, {}});
    for (ReadyNodes& queue = next->second; !queue.empty();) {
      const NodeId id = partition.nodes.emplace_back(queue.top());
      queue.pop();
      for (const NodeId reader : readers[id]) {
        if (--awaited[reader] == 0) {
          ready[backends[reader]].push(reader);
        }
      }
    }
    ready.erase(next);
  }
  return partitions;
}

}  // namespace

std::vector<Partition> form_partitions(const Graph& graph, std::span<const uint32_t> backends) {
  std::vector<Partition> partitions = group_nodes(graph, backends);

  std::vector<Partition*> partition_of(graph.nodes.size());
  std::vector<bool> is_exported(graph.values.size());
  const auto note_read = [&](ValueId value, const Partition* reader) {
    const NodeId producer = computed_by(graph, value);
    if (producer != kNoNode && partition_of[producer] != reader && !is_exported[value]) {
      is_exported[value] = true;
      partition_of[producer]->outputs.push_back(value);
    }
  };
  for (Partition& partition : partitions) {
    for (const NodeId id : partition.nodes) {
      partition_of[id] = &partition;
      for (const ValueId input : graph.nodes[id].inputs) {
        note_read(input, &partition);
      }
    }
  }
  for (const ValueId output : graph.outputs) {
    note_read(output, nullptr);
  }
  return partitions;
}

}  // namespace tenon::core
