#include <numeric>
#include <string>
#include <utility>

#include "graph/name_table.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

template <typename T>
void add_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Exporters repeat a small constant at each use, so those count by their contents.
void add_operand(std::string& key, const Graph& graph, ValueId operand) {
  if (operand == kNoValue || !graph.values[operand].constant) {
    key += 'v';
    add_bytes(key, operand);
    return;
  }
  const Tensor& constant = *graph.values[operand].constant;
  key += 'c' + to_string(constant.extents()) + ' ';
  add_bytes(key, constant.dtype());
  if (constant.count() <= kSmallCount) {
    key.append(constant.data<char>(), constant.bytes());
  } else {
    add_bytes(key, constant.id());
  }
}

/// Equal for nodes that are the same. Attributes are only hashed, and need comparing. `originals`
/// has the first value that each is equal to.
std::string key_of(const Graph& graph, const Node& node, const std::vector<ValueId>& originals) {
  std::string key;
  add_bytes(key, node.op);
  add_bytes(key, node.inputs.size());
  for (const ValueId input : node.inputs) {
    add_operand(key, graph, input == kNoValue ? input : originals[input]);
  }
  for (const Attribute& attribute : node.attributes) {
    key += attribute.text;
    for (const Dim& dim : attribute.values) {
      add_bytes(key, dim.hash());
    }
  }
  return key;
}

}  // namespace

void merge_duplicates(Rewriter& rewriter) {
  const Graph& graph = rewriter.source();
  std::vector<ValueId> originals(graph.values.size());
  std::iota(originals.begin(), originals.end(), 0);
  NameTable<const Node*, std::pmr::string> first_of_kind;
  for (const Node& node : graph.nodes) {
    if (node.op == Op::Random || node.is_control()) {
      rewriter.copy(node);
      continue;
    }
    const Node*& first = first_of_kind[key_of(graph, node, originals)];
    first = first != nullptr ? first : &node;
    if (first == &node || first->attributes != node.attributes) {
      rewriter.copy(node);
      continue;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      originals[node.outputs[i]] = first->outputs[i];
      rewriter.replace(node.outputs[i], rewriter.map(first->outputs[i]));
    }
  }
}

}  // namespace tenon::core
