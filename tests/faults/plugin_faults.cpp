// The plugin's table, with the faults that belong to no node.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <tenon/sdk/dtype.hpp>
#include <tenon/sdk/error.hpp>

#include "faulty.hpp"

namespace tenon::faulty {
namespace {

using enum Fault;

constexpr auto kNames = std::to_array<std::string_view>({
#define FAULT(constant, name) #name,
#include "faults.def"
#undef FAULT
});

Fault read_file_name() {
  Dl_info own{};
  dladdr(&kNames, &own);
  const auto* found = std::ranges::find_if(kNames, [&](std::string_view name) {
    return std::string_view(own.dli_fname).ends_with("libtenon_" + std::string(name) + ".so");
  });
  const auto fault = static_cast<Fault>(found != kNames.end() ? found - kNames.begin() : 0);
  if (fault == CrashesLoading) {
    std::raise(SIGSEGV);
  }
  return fault;
}

const Fault kFault = read_file_name();

constexpr std::string_view kBlob = "a saved program of a faulty plugin";

struct Program {
  sdk::Program steps;
  uint32_t input_count;
  uint32_t output_count;
  bool has_victim;
};

struct Buffer {
  explicit Buffer(uint64_t bytes) : lines(bytes / sizeof(Line) + 1) {}

  struct alignas(TENON_ALIGNMENT) Line {
    std::array<char, TENON_ALIGNMENT> bytes;
  };
  std::vector<Line> lines;
};

const tenon_plugin& reference() {
  static const tenon_plugin* const kTable = [] {
    void* library = dlopen(TENON_REFERENCE, RTLD_NOW);
    if (library == nullptr) {
      throw Error(TENON_FAILED, dlerror());
    }
    return reinterpret_cast<tenon_plugin_entry_function>(dlsym(library, "tenon_plugin_entry"))();
  }();
  return *kTable;
}

template <typename Body>
tenon_status guarded(const tenon_host* host, const Body& body) {
  return catch_errors(body, [host](const char* message) { host->fail(host, message); });
}

const Program& program_of(const tenon_program* program) {
  return *reinterpret_cast<const Program*>(program);
}

char* bytes_of(tenon_buffer* buffer) {
  return reinterpret_cast<char*>(reinterpret_cast<Buffer*>(buffer)->lines.data());
}

tenon_status list_devices(const tenon_host* host, void (*add)(void*, const tenon_device*),
                          void* context) {
  tenon_device device{sizeof device, TENON_CLASS_NPU, TENON_LAYOUT_ANY, TENON_PRECISION_FP32,
                      "Faulty One"};
  if (has(HalfOnly)) {
    device.layout = TENON_LAYOUT_CHANNELS_LAST;
    device.precisions = TENON_PRECISION_FP16;
  }
  add(context, &device);
  return guarded(host, reference);
}

tenon_status open(const tenon_host* host, const tenon_config* config, tenon_backend** backend) {
  if (pthread_t thread{}; has(LeaksThread)) {
    // The thread runs none of this library's code, which may be unloaded under it.
    void (*const wait_for_ever)() = reinterpret_cast<void (*)()>(pause);
    pthread_create(&thread, nullptr, reinterpret_cast<void* (*)(void*)>(wait_for_ever), nullptr);
  }
  return reference().open(host, config, backend);
}

tenon_status supports(const tenon_host* host, tenon_backend* backend, const tenon_graph* graph,
                      uint32_t index, tenon_answer* answer) {
  tenon_node node = *graph->nodes[index];
  if (has(DeclinesSilently) && node.op == TENON_OP_SOFTMAX) {
    return TENON_UNSUPPORTED;
  }
  if (has(ComparesSizes) && node.size != sizeof node) {
    host->fail(host, "tenon_node has another size");
    return TENON_UNSUPPORTED;
  }
  node.attribute_count = has(AcceptsUnknown) ? 0 : node.attribute_count;
  const tenon_node* nodes = &node;
  tenon_graph shown = *graph;
  shown.nodes = &nodes;
  shown.node_count = 1;
  return reference().supports(host, backend, &shown, 0, answer);
}

void hand_over(Program program, tenon_compiled* result) {
  result->workspace_bytes = program.steps.workspace_bytes;
  result->program = reinterpret_cast<tenon_program*>(new Program(std::move(program)));
}

tenon_status compile(const tenon_host* host, tenon_backend* backend,
                     const tenon_partition* partition, tenon_compiled* result) {
  const tenon_graph& graph = *partition->graph;
  bool has_victim = false;
  for (uint32_t i = 0; i < graph.node_count; ++i) {
    has_victim = has_victim || is_victim({graph, i});
  }
  return guarded(host, [&] {
    hand_over({compile_nodes(host, {&reference(), backend}, graph), graph.input_count,
               graph.output_count, has_victim},
              result);
  });
}

tenon_status reshape(const tenon_host* host, tenon_backend* backend, const tenon_program* from,
                     const tenon_partition* partition, tenon_compiled* result) {
  // A victim's packing belongs to the program that asked for it, so such a program is not copied.
  if (has(StaleReshape) && !program_of(from).has_victim) {
    return guarded(host, [&] { hand_over(program_of(from), result); });
  }
  return compile(host, backend, partition, result);
}

tenon_status run(const tenon_host* host, const tenon_run* request) {
  const Program& program = program_of(request->program);
  std::vector<tenon_memory> memory(request->inputs, request->inputs + program.input_count);
  memory.insert(memory.end(), request->outputs, request->outputs + program.output_count);
  memory.push_back(request->workspace);
  for (tenon_memory& each : memory) {
    if (each.buffer != nullptr) {
      const bool is_input = &each < memory.data() + program.input_count;
      each = {bytes_of(each.buffer) + (has(IgnoresOffset) && is_input ? 0 : each.offset)};
    }
  }
  const tenon_run on_host{
      sizeof on_host, request->program, nullptr, memory.data(), memory.data() + program.input_count,
      memory.back()};
  const tenon_status status = guarded(host, [&] { program.steps.run(sdk::Host(host), on_host); });
  if (has(WritesPastWorkspace) && program.has_victim) {
    static_cast<char*>(on_host.workspace.data)[program.steps.workspace_bytes] = 0;
  }
  const bool hides = (has(HidesCancel) && status == TENON_CANCELLED) ||
                     (has(HidesBadIndex) && status == TENON_INVALID);
  return hides ? TENON_OK : status;
}

void describe(const tenon_program* program, void (*add)(void*, const tenon_step*), void* context) {
  for (const sdk::Step& step : program_of(program).steps.steps) {
    const tenon_step described{sizeof described, static_cast<tenon_dtype>(step.precision),
                               step.kernel.c_str(), step.nodes.data(), 1};
    add(context, &described);
  }
}

tenon_status import_program(const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, const void* data, size_t bytes,
                            tenon_compiled* result) {
  const std::string blob(static_cast<const char*>(data), has(TrustsBlob) ? kBlob.size() : bytes);
  if (blob != kBlob || has(RefusesOwnBlob)) {
    host->fail(host, "the saved program is not this plugin's");
    return TENON_STALE_BLOB;
  }
  return compile(host, backend, partition, result);
}

void add_buffers(tenon_plugin& table) {
  table.create_buffer = [](const tenon_host* host, tenon_backend*, uint64_t bytes,
                           tenon_buffer** buffer) {
    return guarded(host, [&] {
      if (bytes > uint64_t{1} << 32U) {
        throw Error(TENON_OUT_OF_MEMORY, "the device has 4 GiB");
      }
      *buffer = reinterpret_cast<tenon_buffer*>(new Buffer(bytes));
    });
  };
  table.destroy_buffer = [](tenon_buffer* buffer) { delete reinterpret_cast<Buffer*>(buffer); };
  table.write_buffer = [](const tenon_host* host, tenon_buffer* buffer, uint64_t offset,
                          const void* source, uint64_t bytes) {
    return guarded(host, [&] { std::memcpy(bytes_of(buffer) + offset, source, bytes); });
  };
  table.read_buffer = [](const tenon_host* host, tenon_buffer* buffer, uint64_t offset,
                         void* destination, uint64_t bytes) {
    return guarded(host, [&] { std::memcpy(destination, bytes_of(buffer) + offset, bytes); });
  };
}

void add_optional_calls(tenon_plugin& table) {
  table.capabilities = TENON_CAN_CROSS_COMPILE;
  table.reshape = reshape;
  table.submit = [](const tenon_host* host, const tenon_run* request, tenon_fence** /*fence*/) {
    return has(FinishesEarly) ? tenon_status{TENON_OK} : run(host, request);
  };
  table.finish = [](const tenon_host*, tenon_fence*) { return tenon_status{TENON_OK}; };
  table.export_program = [](const tenon_host* host, const tenon_program*,
                            void (*write)(void*, const void*, size_t), void* context) {
    return guarded(host, [&] { write(context, kBlob.data(), kBlob.size()); });
  };
  table.import_program = import_program;
  if (has(Faultless) || has(IgnoresOffset)) {
    table.capabilities |= TENON_CAN_SHARE_BUFFERS;
    add_buffers(table);
  }
}

tenon_plugin make_table() {
  auto table = make_versioned<tenon_plugin>();
  table.abi_major = TENON_ABI_MAJOR;
  table.abi_minor = TENON_ABI_MINOR;
  table.name = has(Misnamed) ? "other" : kNames[static_cast<size_t>(kFault)].data();
  table.version = table.build = "1.0";
  table.device_class = TENON_CLASS_NPU;
  table.list_devices = list_devices;
  table.open = open;
  table.close = [](tenon_backend* backend) { reference().close(backend); };
  table.supports = supports;
  table.compile = compile;
  table.run = run;
  table.destroy_program = [](tenon_program* program) { delete &program_of(program); };
  table.describe = describe;
  if (!has(HalfOnly)) {
    add_optional_calls(table);
  }
  return table;
}

}  // namespace

bool has(Fault fault) {
  return kFault == fault;
}

}  // namespace tenon::faulty

const tenon_plugin* tenon_plugin_entry() {
  static const tenon_plugin kTable = tenon::faulty::make_table();
  return &kTable;
}
