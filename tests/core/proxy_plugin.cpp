#include "tests/core/proxy_plugin.hpp"

#include <cstring>

#include <tenon/sdk/versioned.hpp>

#include "loader/catalog.hpp"
#include "memory/buffer.hpp"

namespace tenon::core::test {
namespace {

Proxy* current = nullptr;

const tenon_plugin& reference_table() {
  static const Plugin kReference(Catalog({}, make_options().plugin_folders).find("reference"));
  return kReference.table();
}

tenon_status refuse(const tenon_host* host, const char* message) {
  host->fail(host, message);
  return TENON_UNSUPPORTED;
}

tenon_status list_devices(const tenon_host* host, void (*add)(void*, const tenon_device*),
                          void* context) {
  if (!current->has_device) {
    return refuse(host, "the driver is missing");
  }
  auto device = make_versioned<tenon_device>();
  device.device_class = TENON_CLASS_NPU;
  device.layout = current->layout;
  device.precisions = current->precisions;
  device.name = "pretend";
  for (uint32_t i = 0; i < current->devices; ++i) {
    add(context, &device);
  }
  return TENON_OK;
}

tenon_status supports(const tenon_host* host, tenon_backend* backend, const tenon_graph* graph,
                      uint32_t node, tenon_answer* answer) {
  return current->declined.contains(Op{graph->nodes[node]->op})
             ? refuse(host, "told to decline")
             : current->reference.supports(host, backend, graph, node, answer);
}

tenon_status compile(const tenon_host* host, tenon_backend* backend,
                     const tenon_partition* partition, tenon_compiled* result) {
  ++current->compiles;
  for (const tenon_node* node : std::span(partition->graph->nodes, partition->graph->node_count)) {
    if (current->uncompilable.contains(Op{node->op})) {
      if (current->learns) {
        current->declined.insert(Op{node->op});
      }
      return refuse(host, "the compiler gave up");
    }
  }
  if (current->table.create_buffer != nullptr) {
    auto packing = make_versioned<tenon_packing>();
    packing.format = "greeting";
    packing.bytes = 2;
    packing.on_device = 1;
    packing.fill = [](void* /*context*/, void* destination) -> tenon_status {
      std::memset(destination, 'w', 2);
      return TENON_OK;
    };
    tenon_memory packed{};
    if (host->pack(host, &packing, &packed) != TENON_OK || packed.buffer == nullptr) {
      return refuse(host, "the weights are not on the device");
    }
  }
  return current->make_program(host, backend, partition, result);
}

std::byte* data_of(tenon_buffer* buffer) {
  return reinterpret_cast<Buffer*>(buffer)->data();
}

std::vector<tenon_memory> map_operands(const tenon_memory* operands, uint32_t count) {
  std::vector<tenon_memory> mapped(operands, operands + count);
  for (tenon_memory& memory : mapped) {
    if (memory.buffer == nullptr) {
      ++current->host_operands;
    } else {
      memory = {data_of(memory.buffer) + memory.offset, nullptr, 0};
    }
  }
  return mapped;
}

tenon_status run_on_device(const tenon_host* host, const tenon_run* run) {
  if (run->runner == nullptr || run->workspace.buffer == nullptr) {
    return refuse(host, "a runner or the device's workspace is missing");
  }
  if (const tenon_status status = current->before_run ? current->before_run(*host) : TENON_OK) {
    return status;
  }
  ++current->runs_on_own_memory;
  const auto [input_count, output_count] = current->operand_counts.at(run->program);
  const std::vector<tenon_memory> inputs = map_operands(run->inputs, input_count);
  const std::vector<tenon_memory> outputs = map_operands(run->outputs, output_count);
  tenon_run mapped = *run;
  mapped.inputs = inputs.data();
  mapped.outputs = outputs.data();
  mapped.workspace.data = data_of(run->workspace.buffer);
  return current->reference.run(host, &mapped);
}

}  // namespace

Proxy::Proxy() : table(reference_table()), reference(table) {
  table.name = "proxy";
  table.device_class = TENON_CLASS_NPU;
  table.list_devices = list_devices;
  table.supports = supports;
  table.compile = compile;
  current = this;
}

Proxy::~Proxy() {
  current = nullptr;
}

Options Proxy::options(Settings settings) {
  Options options = make_options({{"backend", "proxy,reference"}});
  options.offered_plugins.push_back(
      {"proxy", "", []() -> const tenon_plugin* { return &current->table; }});
  for (const auto& [key, value] : settings) {
    options.set(key, value);
  }
  return options;
}

tenon_status Proxy::make_program(const tenon_host* host, tenon_backend* backend,
                                 const tenon_partition* partition, tenon_compiled* result) {
  const tenon_status status = reference.compile(host, backend, partition, result);
  const tenon_graph& graph = *partition->graph;
  operand_counts[result->program] = {graph.input_count, graph.output_count};
  // A device's runs are checked for a workspace, which even one node must therefore ask for.
  if (table.create_buffer != nullptr && result->workspace_bytes == 0) {
    result->workspace_bytes = 1;
  }
  return status;
}

void Proxy::act_as_device() {
  table.run = run_on_device;
  table.reshape = [](const tenon_host* host, tenon_backend* backend, const tenon_program*,
                     const tenon_partition* partition, tenon_compiled* result) {
    ++current->reshapes;
    return current->make_program(host, backend, partition, result);
  };
  table.open = [](const tenon_host* host, const tenon_config* config, tenon_backend** backend) {
    ++current->live_backends;
    return current->reference.open(host, config, backend);
  };
  table.close = [](tenon_backend* backend) {
    --current->live_backends;
    current->reference.close(backend);
  };
  table.create_runner = [](const tenon_host*, const tenon_program*,
                           tenon_runner** runner) -> tenon_status {
    *runner = reinterpret_cast<tenon_runner*>(&++current->live_runners);
    return TENON_OK;
  };
  table.destroy_runner = [](tenon_runner*) { --current->live_runners; };
  table.create_buffer = [](const tenon_host*, tenon_backend*, uint64_t bytes,
                           tenon_buffer** buffer) -> tenon_status {
    ++current->live_buffers;
    ++current->buffers_made;
    *buffer = reinterpret_cast<tenon_buffer*>(new Buffer(bytes));
    return TENON_OK;
  };
  table.destroy_buffer = [](tenon_buffer* buffer) {
    --current->live_buffers;
    delete reinterpret_cast<Buffer*>(buffer);
  };
  table.write_buffer = [](const tenon_host*, tenon_buffer* buffer, uint64_t offset,
                          const void* source, uint64_t bytes) -> tenon_status {
    const auto* begin = static_cast<const char*>(source);
    current->uploaded.insert(current->uploaded.end(), begin, begin + bytes);
    std::memcpy(data_of(buffer) + offset, source, bytes);
    return TENON_OK;
  };
  table.read_buffer = [](const tenon_host*, tenon_buffer* buffer, uint64_t offset,
                         void* destination, uint64_t bytes) -> tenon_status {
    ++current->buffer_reads;
    std::memcpy(destination, data_of(buffer) + offset, bytes);
    return TENON_OK;
  };
}

}  // namespace tenon::core::test
