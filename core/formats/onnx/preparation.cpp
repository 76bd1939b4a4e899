#include "formats/onnx/preparation.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"
#include "graph/name_table.hpp"

namespace tenon::core::onnx {
namespace {

constexpr size_t kGiven = SIZE_MAX;
constexpr int kMaxDepth = 100;
constexpr int64_t kMaxExpandedNodes = 2'000'000;

/// The node that computes each of a graph's own values, or kGiven.
using Producers = NameTable<size_t>;

/// Tools that resize a model append Constant nodes under names that are already in use, and ONNX
/// Runtime lets the last one stand for all.
void drop_superseded_constants(GraphProto& graph) {
  NameSet names;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    NodeProto& node = graph.nodes[i];
    if (node.op == "Constant" && node.outputs.size() == 1 && !names.insert(node.outputs[0])) {
      node.outputs.clear();
    }
  }
  std::erase_if(graph.initializers,
                [&](const TensorProto& initializer) { return names.contains(initializer.name); });
}

/// `unmet` gets the names that are read before they are defined, or that the graph does not define.
Producers find_producers(const GraphProto& graph, Names& unmet) {
  Producers producers;
  for (const ValueInfoProto& input : graph.inputs) {
    producers.insert(input.name, kGiven);
  }
  for (const TensorProto& initializer : graph.initializers) {
    producers.insert(initializer.name, kGiven);
  }
  const auto use = [&](std::string_view name) {
    if (!name.empty() && !producers.contains(name)) {
      unmet.push_back(name);
    }
  };
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    std::ranges::for_each(graph.nodes[i].inputs, use);
    std::ranges::for_each(graph.nodes[i].captures, use);
    for (const std::string_view name : graph.nodes[i].outputs) {
      if (!name.empty() && !producers.insert(name, i)) {
        throw invalid("{}: the value \"{}\" is defined twice", graph.nodes[i].label(), name);
      }
    }
  }
  for (const ValueInfoProto& output : graph.outputs) {
    use(output.name);
  }
  return producers;
}

/// Input `index` of a node, where its captures follow its inputs.
std::optional<std::string_view> operand(const NodeProto& node, size_t index) {
  if (index < node.inputs.size()) {
    return node.inputs[index];
  }
  index -= node.inputs.size();
  return index < node.captures.size() ? std::optional(node.captures[index]) : std::nullopt;
}

/// Keeps the file's order where that is valid. The stack is explicit because chains are long.
void sort_nodes(GraphProto& graph, const Producers& producers) {
  enum class Mark : uint8_t { New, Open, Placed };
  std::vector<Mark> marks(graph.nodes.size(), Mark::New);
  std::vector<NodeProto> sorted;
  sorted.reserve(graph.nodes.size());
  std::vector<std::pair<size_t, size_t>> stack;
  const auto open = [&](size_t node) {
    if (marks[node] == Mark::Open) {
      throw invalid("{} depends on its own result", graph.nodes[node].label());
    }
    if (marks[node] == Mark::New) {
      marks[node] = Mark::Open;
      stack.emplace_back(node, 0);
    }
  };
  for (size_t root = 0; root < marks.size(); ++root) {
    open(root);
    while (!stack.empty()) {
      const size_t node = stack.back().first;
      const auto name = operand(graph.nodes[node], stack.back().second++);
      if (!name) {
        marks[node] = Mark::Placed;
        sorted.push_back(std::move(graph.nodes[node]));
        stack.pop_back();
      } else if (const size_t* producer = producers.find(*name);
                 producer != nullptr && *producer != kGiven) {
        open(*producer);
      }
    }
  }
  graph.nodes = std::move(sorted);
}

void remove_repeats(Names& names) {
  std::unordered_set<std::string_view> seen;
  std::erase_if(names, [&](std::string_view name) { return !seen.insert(name).second; });
}

class Preparation {
 public:
  explicit Preparation(ModelProto& model) : model_(model) {}

  int64_t run();

 private:
  struct Summary {
    Names captures;
    int64_t size = 0;  ///< In nodes, with functions expanded.
    int depth = 0;     ///< Of graphs and calls within it.
  };

  Summary prepare_graph(GraphProto& graph, int depth);
  void prepare_node(NodeProto& node, Summary& summary, int depth);
  Summary prepare_function(const std::string& key, FunctionProto& function, int depth);
  void give_name(NodeProto& node, size_t position);

  ModelProto& model_;
  NameTable<size_t, std::pmr::string> name_uses_;
  std::map<std::string, std::optional<Summary>> functions_;  ///< Absent while being prepared.
  std::map<std::string, int64_t> unknown_operators_;
};

void Preparation::give_name(NodeProto& node, size_t position) {
  if (node.name.empty()) {
    node.name = fmt::format("{}_{}", node.op.substr(node.op.rfind('.') + 1), position);
  }
  size_t& uses = name_uses_[node.name];
  const std::string stem = node.name;
  while (uses++ != 0) {
    node.name = fmt::format("{}_{}", stem, uses);
    if (name_uses_.insert(node.name, 1)) {
      break;
    }
  }
}

Preparation::Summary Preparation::prepare_function(const std::string& key, FunctionProto& function,
                                                   int depth) {
  const auto [entry, is_new] = functions_.try_emplace(key);
  if (is_new) {
    function.opsets.insert(model_.opsets.begin(), model_.opsets.end());
    entry->second = prepare_graph(function.body, depth);
  }
  if (!entry->second) {
    throw invalid("the function {} calls itself", key.substr(0, key.rfind(':')));
  }
  return *entry->second;
}

void Preparation::prepare_node(NodeProto& node, Summary& summary, int depth) {
  const auto include = [&](const Summary& inner) {
    summary.size += inner.size;
    summary.depth = std::max(summary.depth, inner.depth + 1);
  };
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.graph) {
      const Summary inner = prepare_graph(*attribute.graph, depth + 1);
      node.captures.insert(node.captures.end(), inner.captures.begin(), inner.captures.end());
      include(inner);
    }
  }
  remove_repeats(node.captures);
  if (const auto found = model_.functions.find(node.function_key());
      found != model_.functions.end()) {
    include(prepare_function(found->first, found->second, depth + 1));
  } else if (find_lowering(node.op) == nullptr) {
    ++unknown_operators_[node.op];
  }
  if (++summary.size > kMaxExpandedNodes) {
    throw unsupported("with its functions expanded it has over {} nodes", kMaxExpandedNodes);
  }
}

Preparation::Summary Preparation::prepare_graph(GraphProto& graph, int depth) {
  Summary summary;
  for (size_t i = 0; i < graph.nodes.size() && depth <= kMaxDepth; ++i) {
    give_name(graph.nodes[i], i);
    prepare_node(graph.nodes[i], summary, depth);
  }
  if (depth + summary.depth > kMaxDepth) {
    throw unsupported("its functions and graphs are nested more than {} deep", kMaxDepth);
  }
  drop_superseded_constants(graph);
  const Producers producers = find_producers(graph, summary.captures);
  const bool is_unsorted =
      std::erase_if(summary.captures, [&](auto name) { return producers.contains(name); }) != 0;
  if (is_unsorted) {
    sort_nodes(graph, producers);
  }
  return summary;
}

int64_t Preparation::run() {
  const Summary summary = prepare_graph(model_.graph, 0);
  if (!unknown_operators_.empty()) {
    throw unsupported("it uses operators that Tenon does not implement: {}",
                      join(unknown_operators_, ", ", [](const auto& entry) {
                        return fmt::format("{} ({} node{})", entry.first, entry.second,
                                           entry.second == 1 ? "" : "s");
                      }));
  }
  if (!summary.captures.empty()) {
    throw invalid("the value \"{}\" is used, but no node, input or initializer defines it",
                  summary.captures.front());
  }
  return summary.size;
}

}  // namespace

int64_t prepare(ModelProto& model) {
  return Preparation(model).run();
}

}  // namespace tenon::core::onnx
