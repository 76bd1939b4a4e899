#include "plugin_table.hpp"

#include <chrono>
#include <utility>

#include "backend.hpp"

namespace tenon::npu {
namespace {

template <typename Body>
tenon_status guarded(const tenon_host* host, const Body& body) {
  return catch_errors([&] { body(sdk::Host(host)); },
                      [host](const char* message) { host->fail(host, message); });
}

Backend& backend_of(tenon_backend* backend) {
  return *reinterpret_cast<Backend*>(backend);
}

const Program& program_of(const tenon_program* program) {
  return *reinterpret_cast<const Program*>(program);
}

Request& request_of(tenon_runner* runner) {
  return *reinterpret_cast<Request*>(runner);
}

tenon_status list_devices(const tenon_host* table, void (*add)(void*, const tenon_device*),
                          void* context) {
  return guarded(table, [&](sdk::Host host) {
    for (const sdk::Device& device : vendor().devices(host)) {
      const tenon_device described{sizeof(tenon_device), TENON_CLASS_NPU,     device.layout,
                                   device.precisions,    device.name.c_str(), device.driver.c_str(),
                                   device.traits};
      add(context, &described);
    }
  });
}

tenon_status open(const tenon_host* table, const tenon_config* config, tenon_backend** backend) {
  return guarded(table, [&](sdk::Host host) {
    const char* named = read_versioned(config).target;
    const std::string_view target = named != nullptr ? named : "";
    auto opened = std::make_unique<Backend>(vendor().open(host, sdk::Config(config), target),
                                            !target.empty());
    *backend = reinterpret_cast<tenon_backend*>(opened.release());
  });
}

tenon_status supports(const tenon_host* table, tenon_backend* backend, const tenon_graph* graph,
                      uint32_t node, tenon_answer* result) {
  return guarded(table, [&](sdk::Host /*host*/) {
    const sdk::Answer answer = backend_of(backend).supports(sdk::Graph(*graph), {*graph, node});
    if (!answer) {
      throw Error(TENON_UNSUPPORTED, answer.reason);
    }
    write_versioned(tenon_answer{0, answer.cost_us}, result);
  });
}

/// The vendor's runtime has its own memory for inner values, so there is no workspace.
void hand_over(std::unique_ptr<Program> program, tenon_compiled* result) {
  write_versioned(tenon_compiled{0, reinterpret_cast<tenon_program*>(program.release()), 0},
                  result);
}

tenon_status compile(const tenon_host* table, tenon_backend* backend,
                     const tenon_partition* partition, tenon_compiled* result) {
  return guarded(table, [&](sdk::Host host) {
    hand_over(backend_of(backend).compile(host, sdk::Graph(*partition->graph)), result);
  });
}

tenon_status import_program(const tenon_host* table, tenon_backend* backend,
                            const tenon_partition* partition, const void* data, size_t bytes,
                            tenon_compiled* result) {
  return guarded(table, [&](sdk::Host host) {
    const std::string_view container(static_cast<const char*>(data), bytes);
    hand_over(backend_of(backend).import(host, sdk::Graph(*partition->graph), container), result);
  });
}

tenon_status export_program(const tenon_host* /*host*/, const tenon_program* program,
                            void (*write)(void*, const void*, size_t), void* context) {
  const std::string_view container = program_of(program).container;
  write(context, container.data(), container.size());
  return TENON_OK;
}

void describe(const tenon_program* handle, void (*add)(void*, const tenon_step*), void* context) {
  const Program& program = program_of(handle);
  const tenon_step step{sizeof(tenon_step), static_cast<tenon_dtype>(program.description.precision),
                        program.description.kernel.c_str(), program.nodes.data(),
                        static_cast<uint32_t>(program.nodes.size())};
  add(context, &step);
}

tenon_status create_runner(const tenon_host* table, const tenon_program* program,
                           tenon_runner** runner) {
  return guarded(table, [&](sdk::Host /*host*/) {
    const Executable* executable = program_of(program).executable.get();
    if (executable == nullptr) {
      throw Error(TENON_UNSUPPORTED, "a program for an absent chip can be saved, but not run");
    }
    *runner = reinterpret_cast<tenon_runner*>(executable->create_request().release());
  });
}

tenon_status run(const tenon_host* table, const tenon_run* run) {
  return guarded(table, [&](sdk::Host host) {
    if (host.cancelled()) {
      throw Error(TENON_CANCELLED, "the run was cancelled");
    }
    const auto began = std::chrono::steady_clock::now();
    request_of(run->runner).run(host, run->inputs, run->outputs);
    const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - began;
    host.profile(TENON_EVENT_KERNEL, 0, 0, static_cast<uint64_t>(spent.count()));
  });
}

tenon_plugin make_table() {
  auto table = make_versioned<tenon_plugin>();
  table.abi_major = TENON_ABI_MAJOR;
  table.abi_minor = TENON_ABI_MINOR;
  table.name = vendor().name;
  table.version = vendor().version;
  table.build = tenon_plugin_build;
  table.device_class = TENON_CLASS_NPU;
  table.capabilities =
      TENON_WANTS_ISOLATION | (vendor().can_cross_compile ? TENON_CAN_CROSS_COMPILE : 0);
  table.options = vendor().options.data();
  table.option_count = static_cast<uint32_t>(vendor().options.size());
  table.list_devices = list_devices;
  table.open = open;
  table.close = [](tenon_backend* backend) { delete &backend_of(backend); };
  table.supports = supports;
  table.compile = compile;
  table.describe = describe;
  table.export_program = export_program;
  table.import_program = import_program;
  table.destroy_program = [](tenon_program* program) { delete &program_of(program); };
  table.create_runner = create_runner;
  table.destroy_runner = [](tenon_runner* runner) { delete &request_of(runner); };
  table.run = run;
  return table;
}

}  // namespace
}  // namespace tenon::npu

const tenon_plugin* tenon_plugin_entry() {
  static const tenon_plugin kTable = tenon::npu::make_table();
  return &kTable;
}
