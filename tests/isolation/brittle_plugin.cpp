// It runs Neg, and Add with a constant of the same shape, which it packs "on its device". Each
// kernel's name says how its program was made, and in which process.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <string>

#include <unistd.h>

#include <tenon/sdk/backend.hpp>

#include "brittle.hpp"

namespace brittle {
namespace {

using namespace tenon;
using namespace tenon::sdk;

constexpr std::array<tenon_option, 1> kOptions{{{"label", "plain", "Goes into kernels' names."}}};

/// Longer than a mailbox holds at once.
std::string binary() {
  std::string bytes(5 << 20, '.');
  for (size_t i = 0; i < bytes.size(); i += 4099) {
    bytes[i] = static_cast<char>(i);
  }
  return bytes;
}

class Backend {
 public:
  static constexpr PluginInfo kInfo{
      .name = "", .version = "1.0", .device_class = TENON_CLASS_GPU, .options = kOptions};

  static std::vector<Device> devices(Host host) {
    enter("list_devices", &host.table());
    return {{"Brittle One"}};
  }

  Backend(Host host, const Config& config) : label_(config.setting("label")) {
    enter("open", &host.table());
  }

  ~Backend() { enter("close"); }

  static Answer supports(const Node& node) {
    enter("supports");
    const bool is_known =
        node.op() == Op::Neg || (node.op() == Op::Add && node.input(1).is_constant() &&
                                 node.input(0).count() == node.input(1).count());
    return is_known && node.output().dtype() == DType::Float32 ? accept() : decline("unknown");
  }

  void compile(StepBuilder& steps, bool /*fuse*/) const {
    const std::string kernel = label_ + " " + origin + " " + std::to_string(getpid());
    for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
      const Node node = steps.graph().node(i);
      const Slot input = steps.read(node.input(0));
      const Slot output = steps.write(node.output());
      const int64_t count = node.output().count();
      const float* terms = node.op() == Op::Add ? pack(steps.host(), node.input(1)) : nullptr;
      steps.add(kernel, DType::Float32, node, [=](const Frame& frame) {
        const auto* x = frame.data<const float>(input);
        for (int64_t k = 0; k < count; ++k) {
          frame.data<float>(output)[k] = terms != nullptr ? x[k] + terms[k] : -x[k];
        }
      });
    }
  }

  std::string origin;  ///< Of the program that is being made.

 private:
  static const float* pack(Host host, const Value& constant) {
    const auto count = static_cast<size_t>(constant.count());
    const auto fill = [&](void* packed) {
      enter("fill");
      std::copy_n(constant.data<float>(), count, static_cast<float*>(packed));
    };
    return reinterpret_cast<const float*>(
        host.pack_on_device({&constant, 1}, "terms", count * sizeof(float), fill).buffer);
  }

  std::string label_;
};

using Base = sdk::detail::Adapter<Backend>;

tenon_status make(const char* origin, const tenon_host* host, tenon_backend* backend,
                  const tenon_partition* partition, tenon_compiled* result) {
  enter(origin, host);
  reinterpret_cast<Backend*>(backend)->origin = origin;
  return Base::compile(host, backend, partition, result);
}

tenon_status compile(const tenon_host* host, tenon_backend* backend,
                     const tenon_partition* partition, tenon_compiled* result) {
  if (Host(host).has_cache() && Host(host).load_from_cache("binary") != binary()) {
    Host(host).store_in_cache("binary", binary());
  }
  return make("compile", host, backend, partition, result);
}

tenon_status run(const tenon_host* host, const tenon_run* given) {
  const std::string_view fault = enter("run", host);
  if (given->runner == nullptr || given->workspace.data != nullptr) {
    host->fail(host, "the run lacks its runner, or has its workspace on the host");
    return TENON_INVALID;
  }
  if (fault == "spoil_input") {
    *static_cast<float*>(given->inputs[0].data) = 1e9F;
    std::abort();
  }
  tenon_run request = *given;
  request.workspace = {given->workspace.buffer, nullptr, 0};
  return Base::run(host, &request);
}

void describe(const tenon_program* program, void (*add)(void*, const tenon_step*), void* context) {
  Base::describe(program, add, context);
  if (enter("describe") == "invent_node") {
    const uint32_t node = 1000;
    const tenon_step step{sizeof step, TENON_FLOAT32, "invented", &node, 1};
    add(context, &step);
  }
}

void add_buffers(tenon_plugin& table) {
  table.create_buffer = [](const tenon_host* host, tenon_backend*, uint64_t bytes,
                           tenon_buffer** buffer) -> tenon_status {
    enter("create_buffer", host);
    *buffer = static_cast<tenon_buffer*>(operator new(bytes, std::align_val_t{TENON_ALIGNMENT}));
    return TENON_OK;
  };
  table.destroy_buffer = [](tenon_buffer* buffer) {
    operator delete(buffer, std::align_val_t{TENON_ALIGNMENT});
  };
  table.write_buffer = [](const tenon_host*, tenon_buffer* buffer, uint64_t offset,
                          const void* source, uint64_t bytes) -> tenon_status {
    std::memcpy(reinterpret_cast<char*>(buffer) + offset, source, bytes);
    return TENON_OK;
  };
  table.read_buffer = [](const tenon_host*, tenon_buffer* buffer, uint64_t offset,
                         void* destination, uint64_t bytes) -> tenon_status {
    std::memcpy(destination, reinterpret_cast<char*>(buffer) + offset, bytes);
    return TENON_OK;
  };
}

void add_export(tenon_plugin& table) {
  table.capabilities =
      TENON_CAN_CROSS_COMPILE |
      (std::getenv("BRITTLE_WANTS_ISOLATION") != nullptr ? TENON_WANTS_ISOLATION : 0);
  table.export_program = [](const tenon_host* host, const tenon_program*,
                            void (*write)(void*, const void*, size_t),
                            void* context) -> tenon_status {
    enter("export_program", host);
    const std::string bytes = binary();
    write(context, bytes.data(), 10);
    write(context, bytes.data() + 10, bytes.size() - 10);
    return TENON_OK;
  };
  table.import_program = [](const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, const void* data, size_t bytes,
                            tenon_compiled* result) -> tenon_status {
    return std::string_view(static_cast<const char*>(data), bytes) == binary()
               ? make("import_program", host, backend, partition, result)
               : TENON_STALE_BLOB;
  };
}

}  // namespace

tenon_plugin make_table(const char* name) {
  tenon_plugin table = *plugin_table<Backend>();
  table.name = name;
  table.device_class = std::string_view(name).ends_with("_cpu") ? TENON_CLASS_CPU : TENON_CLASS_GPU;
  table.compile = compile;
  table.run = run;
  table.describe = describe;
  table.reshape = [](const tenon_host* host, tenon_backend* backend, const tenon_program*,
                     const tenon_partition* partition, tenon_compiled* result) {
    return make("reshape", host, backend, partition, result);
  };
  table.destroy_program = [](tenon_program* program) {
    enter("destroy_program");
    Base::destroy_program(program);
  };
  table.create_runner = [](const tenon_host* host, const tenon_program*,
                           tenon_runner** runner) -> tenon_status {
    enter("create_runner", host);
    *runner = reinterpret_cast<tenon_runner*>(new char);
    return TENON_OK;
  };
  table.destroy_runner = [](tenon_runner* runner) {
    enter("destroy_runner");
    delete reinterpret_cast<char*>(runner);
  };
  add_buffers(table);
  add_export(table);
  return table;
}

}  // namespace brittle
