#include "graph/provenance.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "graph/name_table.hpp"

namespace tenon::core {

void record_replacements(const Graph& before, std::vector<std::string> successors, Graph& after) {
  if (std::ranges::equal(before.nodes, after.nodes, {}, &Node::name, &Node::name)) {
    return;
  }
  NameSet present;
  for (const Node& node : after.nodes) {
    present.insert(node.name);
  }

  std::vector<NodeId> first_reader(before.nodes.size(), kNoNode);
  for (auto id = static_cast<NodeId>(before.nodes.size()); id-- > 0;) {
    if (!present.contains(successors[id])) {
      successors[id] = first_reader[id] != kNoNode ? successors[first_reader[id]] : "";
    }
    for (const ValueId input : before.nodes[id].inputs) {
      if (input != kNoValue && before.values[input].producer != kNoNode) {
        first_reader[before.values[input].producer] = id;
      }
    }
  }

  std::map<std::string, std::vector<std::string>> replaced;
  if (before.replaced) {
    replaced = *before.replaced;
  }
  for (size_t id = 0; id < before.nodes.size(); ++id) {
    const std::string& name = before.nodes[id].name;
    if (successors[id].empty() || successors[id] == name || !present.insert(name)) {
      continue;
    }
    std::vector<std::string>& names = replaced[successors[id]];
    if (auto earlier = replaced.extract(name)) {
      names.insert(names.end(), earlier.mapped().begin(), earlier.mapped().end());
    }
    names.push_back(name);
  }
  after.replaced = std::make_shared<const decltype(replaced)>(std::move(replaced));
}

}  // namespace tenon::core
