#include "schedule/arena_layout.hpp"

#include "memory/planner.hpp"

namespace tenon::core {

void lay_out_arena(Plan& plan, const BackendList& backends) {
  const Graph& graph = plan.bound->graph();
  plan.places.assign(graph.values.size(), {Place::Kind::Arena, 0});
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    plan.places[graph.inputs[i]] = {Place::Kind::Input, i};
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    plan.places[graph.outputs[i]] = {Place::Kind::Output, i};
  }

  // Until the blocks are placed, each position holds the number of its block.
  std::vector<tenon_lifetime> blocks;
  std::vector<uint64_t*> positions;
  const auto add_block = [&](uint64_t& position, uint64_t bytes, uint32_t step) {
    position = blocks.size();
    positions.push_back(&position);
    blocks.push_back({bytes, step, step});
  };
  for (uint32_t step = 0; step < plan.partitions.size(); ++step) {
    const Partition& partition = plan.placement->partitions[step];
    CompiledPartition& compiled = plan.partitions[step];
    for (const ValueId input : compiled.inputs) {
      if (plan.places[input].kind == Place::Kind::Arena) {
        blocks[plan.places[input].position].last = step;
      }
    }
    for (const ValueId output : partition.outputs) {
      if (plan.places[output].kind == Place::Kind::Arena) {
        add_block(plan.places[output].position, plan.bound->bytes(output), step);
      }
    }
    if (!backends[partition.backend].has_buffers()) {
      add_block(compiled.workspace_offset, compiled.program.workspace_bytes, step);
    }
  }

  const MemoryPlan memory = plan_memory(blocks);
  for (size_t i = 0; i < positions.size(); ++i) {
    *positions[i] = memory.offsets[i];
  }
  plan.arena_bytes = memory.bytes;
}

}  // namespace tenon::core
