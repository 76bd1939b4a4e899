#include "schedule/constant_evaluator.hpp"

#include <memory>
#include <numeric>

#include <tenon/sdk/versioned.hpp>

#include "memory/buffer.hpp"
#include "schedule/bound_graph.hpp"

namespace tenon::core {

std::optional<std::vector<Tensor>> ConstantEvaluator::evaluate(const Graph& graph) {
  try {
    const BoundGraph bound(graph, {}, {});
    std::vector<NodeId> nodes(graph.nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    const GraphView view(bound, nodes, graph.outputs);
    require_fit(view.graph(), reference_.budget());
    const Program program = reference_.compile(view.graph(), false, nullptr, {});

    std::vector<Tensor> results;
    std::vector<tenon_memory> outputs;
    for (const ValueId output : graph.outputs) {
      const auto memory = std::make_shared<const Buffer>(bound.bytes(output), reference_.budget());
      results.emplace_back(graph.values[output].dtype, bound.extents(output), memory->data(),
                           memory);
      outputs.push_back({memory->data(), nullptr, 0});
    }
    const Buffer workspace(program.workspace_bytes, reference_.budget());
    auto run = make_versioned<tenon_run>();
    run.program = program.handle.get();
    run.outputs = outputs.data();
    run.workspace.data = workspace.data();
    reference_.run(run, {});
    return results;
  } catch (const Error& error) {
    if (error.status() == TENON_OUT_OF_MEMORY) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace tenon::core
