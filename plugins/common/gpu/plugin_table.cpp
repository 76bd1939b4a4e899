#include "plugin_table.hpp"

#include <utility>

#include <tenon/sdk/program.hpp>

#include "lowering.hpp"

namespace tenon::gpu {
namespace {

DeviceBackend& backend_of(tenon_backend* backend) {
  return *reinterpret_cast<DeviceBackend*>(backend);
}

const Compiled& program_of(const tenon_program* program) {
  return *reinterpret_cast<const Compiled*>(program);
}

DeviceRunner& runner_of(void* runner) {
  return *static_cast<DeviceRunner*>(runner);
}

tenon_status supports(const tenon_host* host, tenon_backend* backend, const tenon_graph* graph,
                      uint32_t node, tenon_answer* result) {
  return guarded(host, [&] {
    const sdk::Answer answer = gpu::supports({*graph, node}, backend_of(backend).traits());
    if (!answer) {
      throw Error(TENON_UNSUPPORTED, answer.reason);
    }
    write_versioned(tenon_answer{0, answer.cost_us}, result);
  });
}

void hand_over(Compiled made, tenon_compiled* result) {
  tenon_compiled compiled{};
  compiled.workspace_bytes = made.program.workspace_bytes;
  compiled.program = reinterpret_cast<tenon_program*>(new Compiled(std::move(made)));
  write_versioned(compiled, result);
}

tenon_status compile(const tenon_host* host, tenon_backend* backend,
                     const tenon_partition* partition, tenon_compiled* result) {
  return guarded(
      host, [&] { hand_over(backend_of(backend).compile(sdk::Host(host), *partition), result); });
}

tenon_status export_program(const tenon_host* host, const tenon_program* program,
                            void (*write)(void*, const void*, size_t), void* context) {
  return guarded(host, [&] {
    const std::string saved = program_of(program).backend->save(program_of(program));
    write(context, saved.data(), saved.size());
  });
}

tenon_status import_program(const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, const void* data, size_t bytes,
                            tenon_compiled* result) {
  const tenon_status status =
      guarded(host, [&] { backend_of(backend).restore({static_cast<const char*>(data), bytes}); });
  return status == TENON_OK ? compile(host, backend, partition, result) : status;
}

void describe(const tenon_program* program, void (*add)(void*, const tenon_step*), void* context) {
  sdk::describe_steps(program_of(program).program.steps, add, context);
}

tenon_status create_runner(const tenon_host* host, const tenon_program* program,
                           tenon_runner** runner) {
  return guarded(host, [&] {
    const Compiled& compiled = program_of(program);
    *runner = reinterpret_cast<tenon_runner*>(
        compiled.backend->create_runner(compiled.program).release());
  });
}

/// A runner has one run in flight, and so serves as its fence.
tenon_status submit(const tenon_host* host, const tenon_run* run, tenon_fence** fence) {
  *fence = reinterpret_cast<tenon_fence*>(run->runner);
  return guarded(host, [&] { runner_of(run->runner).submit(sdk::Host(host), *run); });
}

tenon_status finish(const tenon_host* host, tenon_fence* fence) {
  return guarded(host, [&] { runner_of(fence).finish(sdk::Host(host)); });
}

tenon_status run(const tenon_host* host, const tenon_run* run) {
  tenon_fence* fence = nullptr;
  const tenon_status status = submit(host, run, &fence);
  return status == TENON_OK ? finish(host, fence) : status;
}

tenon_status create_buffer(const tenon_host* host, tenon_backend* backend, uint64_t bytes,
                           tenon_buffer** buffer) {
  return guarded(host, [&] {
    *buffer = reinterpret_cast<tenon_buffer*>(backend_of(backend).create_buffer(bytes).release());
  });
}

tenon_status write_buffer(const tenon_host* host, tenon_buffer* buffer, uint64_t offset,
                          const void* source, uint64_t bytes) {
  return guarded(host, [&] { DeviceBuffer::of(buffer)->write(offset, source, bytes); });
}

tenon_status read_buffer(const tenon_host* host, tenon_buffer* buffer, uint64_t offset,
                         void* destination, uint64_t bytes) {
  return guarded(host, [&] { DeviceBuffer::of(buffer)->read(offset, destination, bytes); });
}

}  // namespace

tenon_plugin make_common_table() {
  auto table = make_versioned<tenon_plugin>();
  table.abi_major = TENON_ABI_MAJOR;
  table.abi_minor = TENON_ABI_MINOR;
  table.version = TENON_VERSION;
  table.device_class = TENON_CLASS_GPU;
  table.capabilities = TENON_CAN_SHARE_BUFFERS;
  table.close = [](tenon_backend* backend) { delete &backend_of(backend); };
  table.supports = supports;
  table.compile = compile;
  table.run = run;
  table.destroy_program = [](tenon_program* program) { delete &program_of(program); };
  table.describe = describe;
  table.create_runner = create_runner;
  table.destroy_runner = [](tenon_runner* runner) { delete &runner_of(runner); };
  table.create_buffer = create_buffer;
  table.destroy_buffer = [](tenon_buffer* buffer) { delete DeviceBuffer::of(buffer); };
  table.write_buffer = write_buffer;
  table.read_buffer = read_buffer;
  table.submit = submit;
  table.finish = finish;
  table.export_program = export_program;
  table.import_program = import_program;
  return table;
}

tenon_device describe_device(const std::string& name, const std::string& driver,
                             const Traits& traits) {
  auto described = make_versioned<tenon_device>();
  described.device_class = traits.is_cpu ? TENON_CLASS_CPU : TENON_CLASS_GPU;
  described.layout = TENON_LAYOUT_CHANNELS_LAST;
  // Even a device without half arithmetic rounds to float16, where that is permitted.
  described.precisions = TENON_PRECISION_FP32 | TENON_PRECISION_FP16 | TENON_PRECISION_INT8;
  described.name = name.c_str();
  described.driver = driver.c_str();
  return described;
}

}  // namespace tenon::gpu
