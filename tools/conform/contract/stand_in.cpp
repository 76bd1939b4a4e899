#include "stand_in.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"

namespace tenon::conform::contract {
namespace {

Sighting sighting_of(const tenon_node& node, std::string refusal = "") {
  return {node.name, node.quantizations != nullptr, std::move(refusal)};
}

}  // namespace

/// A program of the stand-in.
struct StandIn::Placed {
  StandIn& owner;
  GraphCopy copy;
  std::unique_ptr<Program> program;
  bool has_run = false;
};

struct StandInTable {
  static constexpr const char* kName = "under_test";

  /// An entry point takes no argument, so this says whose model is being loaded.
  static inline StandIn* loading = nullptr;
  static inline std::mutex loading_mutex;

  static StandIn& self(tenon_backend* backend) { return *reinterpret_cast<StandIn*>(backend); }

  static StandIn::Placed* placed(const tenon_program* program) {
    return reinterpret_cast<StandIn::Placed*>(const_cast<tenon_program*>(program));
  }

  /// The core works round any other status.
  template <typename Body>
  static tenon_status guarded(StandIn& stand_in, const Body& body) {
    try {
      return stand_in.thrown_ ? TENON_CANCELLED : body();
    } catch (...) {
      stand_in.thrown_ = std::current_exception();
      return TENON_CANCELLED;
    }
  }

  static tenon_status list_devices(const tenon_host* /*host*/,
                                   void (*add)(void*, const tenon_device*), void* context) {
    const tenon_device device{sizeof device,        TENON_CLASS_NPU, loading->layout_,
                              TENON_PRECISION_FP32, kName,           nullptr};
    add(context, &device);
    return TENON_OK;
  }

  static tenon_status reshape(const tenon_host* host, tenon_backend* backend,
                              const tenon_program* from, const tenon_partition* partition,
                              tenon_compiled* result) {
    return guarded(self(backend), [&] {
      return self(backend).compile(*host, *partition->graph, placed(from), *result);
    });
  }

  static tenon_plugin make() {
    auto table = make_versioned<tenon_plugin>();
    table.abi_major = TENON_ABI_MAJOR;
    table.name = table.version = table.build = kName;
    table.device_class = TENON_CLASS_NPU;
    table.list_devices = list_devices;
    table.open = [](const tenon_host*, const tenon_config*, tenon_backend** backend) {
      *backend = reinterpret_cast<tenon_backend*>(loading);
      return tenon_status{TENON_OK};
    };
    table.close = [](tenon_backend*) {};
    table.supports = [](const tenon_host* host, tenon_backend* backend, const tenon_graph* graph,
                        uint32_t node, tenon_answer*) {
      return guarded(self(backend), [&] { return self(backend).supports(*host, *graph, node); });
    };
    table.compile = [](const tenon_host* host, tenon_backend* backend,
                       const tenon_partition* partition, tenon_compiled* result) {
      return reshape(host, backend, nullptr, partition, result);
    };
    table.reshape = reshape;
    table.run = [](const tenon_host*, const tenon_run* request) {
      StandIn::Placed& program = *placed(request->program);
      return guarded(program.owner, [&] {
        program.owner.run_partition(program, *request);
        return tenon_status{TENON_OK};
      });
    };
    table.destroy_program = [](tenon_program* program) { delete placed(program); };
    return table;
  }

  static const tenon_plugin* entry() {
    static const tenon_plugin kTable = make();
    return &kTable;
  }
};

StandIn::StandIn(const Graph& graph, uint32_t layout, const Treatment& treatment)
    : treatment_(treatment), layout_(layout) {
  const Subject subject{{{"backend", fmt::format("{},reference", StandInTable::kName)},
                         {"disable", "all"},
                         {"threads", "1"}},
                        StandInTable::entry};
  const std::lock_guard lock(StandInTable::loading_mutex);
  StandInTable::loading = this;
  runner_ = std::make_unique<Runner>(graph, subject);
}

StandIn::~StandIn() = default;

std::vector<Tensor> StandIn::run(std::span<const Tensor> inputs) {
  listing_.clear();
  std::vector<Tensor> outputs;
  try {
    outputs = runner_->run(inputs);
  } catch (const Error& error) {
    if (!thrown_ && !computed_.empty() && error.status() == TENON_INVALID) {
      throw fault("wrong-result", "a later node cannot use its results: {}", error.what());
    }
    if (!thrown_) {
      throw;
    }
  }
  if (thrown_) {
    std::rethrow_exception(thrown_);
  }
  if (asked_) {
    asked_->verify("supports");
  }
  return outputs;
}

void StandIn::show(const tenon_graph& graph) {
  if (const std::string lines = listing_of(graph) + "\n";
      listing_.find(lines) == std::string::npos) {
    listing_ += lines;
  }
}

void StandIn::note_computed(const tenon_graph& graph) {
  for (const tenon_node* node : nodes_of(graph)) {
    computed_.push_back(sighting_of(*node));
  }
}

std::optional<std::string> StandIn::ask(const tenon_graph& graph, uint32_t node) {
  if (treatment_.ask) {
    return treatment_.ask(graph, node);
  }
  const size_t growth = treatment_.conditions.growth;
  const auto before = std::exchange(asked_, std::make_unique<GraphCopy>(graph, growth));
  std::optional<std::string> refusal = treatment_.backend->ask(*asked_, node, growth);
  if (before) {
    before->verify("supports");
  }
  return refusal;
}

tenon_status StandIn::supports(const tenon_host& host, const tenon_graph& graph, uint32_t node) {
  try {
    const std::optional<std::string> refusal = ask(graph, node);
    if (refusal) {
      declined_.push_back(sighting_of(*graph.nodes[node], *refusal));
      host.fail(&host, refusal->c_str());
      return TENON_UNSUPPORTED;
    }
    if (treatment_.on_accepted) {
      treatment_.on_accepted(graph, node);
    }
  } catch (const Fault& found) {
    show(graph);
    throw found.within(fmt::format("asked about node \"{}\"", graph.nodes[node]->name));
  }
  return TENON_OK;
}

void StandIn::make_program(Placed& placed, const Placed* earlier) const {
  const Partition partition{placed.copy.graph(), treatment_.fuse};
  placed.program =
      treatment_.compile
          ? treatment_.compile(partition, earlier ? &earlier->program->partition() : nullptr)
          : std::make_unique<Program>(*treatment_.backend, partition, treatment_.conditions);
}

tenon_status StandIn::compile(const tenon_host& host, const tenon_graph& graph,
                              const Placed* earlier, tenon_compiled& result) {
  std::unique_ptr<Placed> placed(new Placed{*this, GraphCopy(graph), nullptr});
  try {
    if (!treatment_.run_uncompiled) {
      make_program(*placed, earlier);
    }
  } catch (const Fault& found) {
    if (found.status() != TENON_UNSUPPORTED) {
      show(graph);
      throw;
    }
    for (const tenon_node* node : nodes_of(graph)) {
      declined_.push_back(sighting_of(*node, found.what()));
    }
    host.fail(&host, found.what());
    return TENON_UNSUPPORTED;
  }
  if (!placed->program && !treatment_.run_uncompiled) {
    note_computed(graph);
    return TENON_UNSUPPORTED;
  }
  result.program = reinterpret_cast<tenon_program*>(placed.release());
  return TENON_OK;
}

Operands StandIn::compute(Placed& placed, const Operands& inputs) {
  if (!std::exchange(placed.has_run, true)) {
    note_computed(placed.copy.graph());
    if (treatment_.run_uncompiled) {
      return treatment_.run_uncompiled(placed.copy.graph(), inputs);
    }
  }
  if (!placed.program) {
    make_program(placed, nullptr);
  }
  show(placed.copy.graph());
  return treatment_.run ? treatment_.run(*placed.program, inputs)
                        : run_twice(*placed.program, inputs, treatment_.conditions);
}

void StandIn::run_partition(Placed& placed, const tenon_run& request) {
  const tenon_graph& graph = placed.copy.graph();
  Operands inputs;
  for (uint32_t i = 0; i < graph.input_count; ++i) {
    inputs.emplace_back(std::string_view(static_cast<const char*>(request.inputs[i].data),
                                         bytes_of(*graph.values[graph.inputs[i]])));
  }
  const Operands outputs = compute(placed, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::ranges::copy(outputs[i], static_cast<char*>(request.outputs[i].data));
  }
}

}  // namespace tenon::conform::contract
