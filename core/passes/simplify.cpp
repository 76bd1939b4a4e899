#include "passes/simplify.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/quantization.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Rewriter&);
};

constexpr std::array kPasses{
    Pass{"absorb_transposes", absorb_transposes},
    Pass{"fold_constants", fold_constants},
    Pass{"merge_duplicates", merge_duplicates},
    Pass{"fold_pads", fold_pads},
    Pass{"unflatten_products", unflatten_products},
    Pass{"recognize_activations", recognize_activations},
    Pass{"recognize_norms", recognize_norms},
    Pass{"fold_batch_norm", fold_batch_norm},
    Pass{"hoist_scales", hoist_scales},
    Pass{"absorb_transposes", absorb_transposes},
    Pass{"recognize_attention", recognize_attention},
    Pass{"merge_projections", merge_projections},
};

constexpr Pass kFoldQuantization{"fold_quantization", fold_quantization};
constexpr Pass kDequantizeWeights{kFoldQuantization.name, dequantize_weights};

Graph run_passes(std::span<const Pass> passes, Graph graph, Evaluator& evaluator,
                 const std::set<std::string, std::less<>>& disabled) {
  for (Node& node : graph.nodes) {
    for (std::shared_ptr<const Graph>& body : node.bodies) {
      body = std::make_shared<const Graph>(run_passes(passes, *body, evaluator, disabled));
    }
  }
  for (const Pass& pass : passes) {
    if (!disabled.contains(pass.name)) {
      Rewriter rewriter(graph, &evaluator);
      rewriter.begin_lazily();
      pass.run(rewriter);
      if (!rewriter.is_untouched()) {
        graph = std::move(rewriter).finish();
      }
    }
  }
  return graph;
}

bool dequantizes(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.op == Op::Dequantize ||
           std::ranges::any_of(node.bodies, [](const auto& body) { return dequantizes(*body); });
  });
}

}  // namespace

std::vector<std::string_view> simplifying_pass_names() {
  std::vector<std::string_view> names;
  names.reserve(kPasses.size());
  for (const Pass& pass : kPasses) {
    if (std::ranges::count(names, pass.name) == 0) {
      names.push_back(pass.name);
    }
  }
  return names;
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names = simplifying_pass_names();
  names.push_back(kFoldQuantization.name);
  return names;
}

Graph simplify(Graph graph, Evaluator& evaluator,
               const std::set<std::string, std::less<>>& disabled) {
  return run_passes(kPasses, std::move(graph), evaluator, disabled);
}

Graph form_quantized_nodes(Graph graph, Evaluator& evaluator,
                           const std::set<std::string, std::less<>>& disabled,
                           size_t& weight_only_products) {
  weight_only_products = 0;
  if (!dequantizes(graph)) {
    return graph;
  }
  graph = run_passes({&kFoldQuantization, 1}, std::move(graph), evaluator, disabled);
  weight_only_products = count_weight_only_products(graph);
  return run_passes({&kDequantizeWeights, 1}, std::move(graph), evaluator, disabled);
}

}  // namespace tenon::core
