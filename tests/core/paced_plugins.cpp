#include "tests/core/paced_plugins.hpp"

#include <chrono>
#include <thread>

#include <tenon/sdk/versioned.hpp>

#include "loader/catalog.hpp"

namespace tenon::core::test {
namespace {

PacedPlugins* paced = nullptr;

const tenon_plugin& reference() {
  static const Plugin kReference(Catalog({}, make_options().plugin_folders).find("reference"));
  return kReference.table();
}

double us_of(const Pace& pace, Op op) {
  return pace.node_us.contains(op) ? pace.node_us.at(op) : 1;
}

/// It has a step for each node.
struct PacedProgram {
  tenon_program* inner;
  std::vector<Op> ops;
};

const PacedProgram& program_of(const tenon_program* program) {
  return *reinterpret_cast<const PacedProgram*>(program);
}

tenon_event kernel_event(uint32_t step, double us) {
  return {sizeof(tenon_event), TENON_EVENT_KERNEL, step, 0, static_cast<uint64_t>(us * 1000)};
}

template <Pace PacedPlugins::* kPace>
struct Paced {
  static tenon_status list_devices(const tenon_host* /*host*/,
                                   void (*add)(void*, const tenon_device*), void* context) {
    const tenon_device device{sizeof device, TENON_CLASS_GPU, TENON_LAYOUT_ANY,
                              (paced->*kPace).precisions, "paced"};
    add(context, &device);
    return TENON_OK;
  }

  static tenon_status supports(const tenon_host* host, tenon_backend* backend,
                               const tenon_graph* graph, uint32_t node, tenon_answer* answer) {
    const Pace& pace = paced->*kPace;
    const Op op{graph->nodes[node]->op};
    if (pace.declined.contains(op)) {
      host->fail(host, "told to decline");
      return TENON_UNSUPPORTED;
    }
    const tenon_status status = reference().supports(host, backend, graph, node, answer);
    answer->cost_us = pace.stated_us.contains(op) ? static_cast<float>(pace.stated_us.at(op)) : 0;
    return status;
  }

  static tenon_status compile(const tenon_host* host, tenon_backend* backend,
                              const tenon_partition* partition, tenon_compiled* result) {
    Pace& pace = paced->*kPace;
    ++pace.compiles;
    if (pace.compile_status != TENON_OK) {
      host->fail(host, "told to fail");
      return pace.compile_status;
    }
    const tenon_status status = reference().compile(host, backend, partition, result);
    if (status == TENON_OK) {
      auto* program = new PacedProgram{result->program, {}};
      for (uint32_t i = 0; i < partition->graph->node_count; ++i) {
        program->ops.push_back(Op{partition->graph->nodes[i]->op});
      }
      result->program = reinterpret_cast<tenon_program*>(program);
    }
    return status;
  }

  static tenon_status run(const tenon_host* host, const tenon_run* run) {
    Pace& pace = paced->*kPace;
    ++pace.runs;
    if (pace.run_status != TENON_OK) {
      host->fail(host, "told to fail");
      return pace.run_status;
    }
    const PacedProgram& program = program_of(run->program);
    double us = pace.call_us;
    for (uint32_t step = 0; step < program.ops.size(); ++step) {
      const tenon_event event = kernel_event(step, us_of(pace, program.ops[step]));
      us += us_of(pace, program.ops[step]);
      if (host->profile != nullptr && pace.times_steps) {
        host->profile(host, &event);
      }
    }
    std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(us));
    tenon_host unprofiled = *host;
    unprofiled.profile = nullptr;
    tenon_run inner = *run;
    inner.program = program.inner;
    return reference().run(&unprofiled, &inner);
  }

  static const tenon_plugin* entry() {
    static const tenon_plugin kTable = [] {
      tenon_plugin table = reference();
      table.name = kPace == &PacedPlugins::left ? "left" : "right";
      table.device_class = TENON_CLASS_NPU;
      table.list_devices = list_devices;
      table.supports = supports;
      table.compile = compile;
      table.run = run;
      table.destroy_program = [](tenon_program* program) {
        reference().destroy_program(program_of(program).inner);
        delete &program_of(program);
      };
      table.describe = [](const tenon_program* program, void (*add)(void*, const tenon_step*),
                          void* context) {
        for (uint32_t i = 0; i < program_of(program).ops.size(); ++i) {
          const tenon_step step{sizeof step, TENON_FLOAT32, "paced", &i, 1};
          add(context, &step);
        }
      };
      return table;
    }();
    return &kTable;
  }
};

}  // namespace

PacedPlugins::PacedPlugins() {
  paced = this;
}

PacedPlugins::~PacedPlugins() {
  paced = nullptr;
}

Options PacedPlugins::options(Settings settings) {
  Options options = make_options({{"backend", "auto,left,right"}, {"cache", "false"}});
  options.offered_plugins.push_back({"left", "", Paced<&PacedPlugins::left>::entry});
  options.offered_plugins.push_back({"right", "", Paced<&PacedPlugins::right>::entry});
  for (const auto& [key, value] : settings) {
    options.set(key, value);
  }
  return options;
}

std::vector<PartitionRun> PacedPlugins::reckon(const Plan& plan, bool profiles) {
  std::vector<PartitionRun> runs;
  for (const Partition& partition : plan.placement->partitions) {
    Pace fallback;
    Pace& pace = partition.backend == 0 ? left : partition.backend == 1 ? right : fallback;
    ++pace.runs;
    double transfer_us = 0;
    for (const auto* values : {&plan.partitions[runs.size()].inputs, &partition.outputs}) {
      for (const ValueId value : *values) {
        transfer_us += pace.byte_us * static_cast<double>(plan.bound->bytes(value));
      }
    }
    PartitionRun& run = runs.emplace_back(PartitionRun{pace.call_us + transfer_us});
    for (uint32_t step = 0; step < partition.nodes.size(); ++step) {
      const double us = us_of(pace, plan.bound->graph().nodes[partition.nodes[step]].op);
      run.us += us;
      run.events.push_back(kernel_event(step, us));
    }
    run.events.emplace_back(kernel_event(TENON_NO_STEP, transfer_us)).kind = TENON_EVENT_TRANSFER;
    if (!profiles || !pace.times_steps) {
      run.events.clear();
    }
  }
  return runs;
}

}  // namespace tenon::core::test
