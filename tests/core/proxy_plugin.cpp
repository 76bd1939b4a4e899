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
  add(context, &device);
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
  return current->reference.compile(host, backend, partition, result);
}

tenon_status run_on_device(const tenon_host* host, const tenon_run* run) {
  if (run->runner == nullptr || run->workspace.buffer == nullptr) {
    return refuse(host, "a runner or the device's workspace is missing");
  }
  ++current->runs_on_own_memory;
  tenon_run mapped = *run;
  mapped.workspace.data = reinterpret_cast<Buffer*>(run->workspace.buffer)->data();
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

void Proxy::act_as_device() {
  table.run = run_on_device;
  table.reshape = [](const tenon_host* host, tenon_backend* backend, const tenon_program*,
                     const tenon_partition* partition, tenon_compiled* result) {
    ++current->reshapes;
    return current->reference.compile(host, backend, partition, result);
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
    *buffer = reinterpret_cast<tenon_buffer*>(new Buffer(bytes));
    return TENON_OK;
  };
  table.destroy_buffer = [](tenon_buffer* buffer) {
    --current->live_buffers;
    delete reinterpret_cast<Buffer*>(buffer);
  };
  table.write_buffer = [](const tenon_host*, tenon_buffer*, uint64_t, const void* source,
                          uint64_t bytes) -> tenon_status {
    const auto* begin = static_cast<const char*>(source);
    current->uploaded.insert(current->uploaded.end(), begin, begin + bytes);
    return TENON_OK;
  };
  table.read_buffer = [](const tenon_host* host, tenon_buffer*, uint64_t, void*, uint64_t) {
    return refuse(host, "nothing is left on this device to be read");
  };
}

}  // namespace tenon::core::test
