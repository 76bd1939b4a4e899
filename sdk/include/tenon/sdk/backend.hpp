// Makes a plugin's table from a C++ class whose programs are lists of steps over host memory:
//
//   class MyBackend {
//    public:
//     static constexpr tenon::sdk::PluginInfo kInfo{.name = "my", .version = "1.0"};
//     static std::vector<tenon::sdk::Device> devices(tenon::sdk::Host host);
//     MyBackend(tenon::sdk::Host host, const tenon::sdk::Config& config);
//     tenon::sdk::Answer supports(const tenon::sdk::Node& node) const;
//     void compile(tenon::sdk::StepBuilder& steps, bool fuse) const;
//   };
//
//   const tenon_plugin* tenon_plugin_entry() { return tenon::sdk::plugin_table<MyBackend>(); }
//
// Any of them may throw. `supports` sees only the operators, attributes, choices and types of ABI
// 1.0; newer ones are declined before it. A backend that rewrites the graph before it builds the
// steps has `Program compile(Host host, Graph graph, bool fuse) const` instead.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tenon/plugin.h>
#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/step_builder.hpp>

/// A hash of the plugin's sources, which tenon_add_plugin defines. In a plugin that is built some
/// other way, the version stands in for it, and must then change whenever a packing does.
// NOLINTNEXTLINE(modernize-avoid-c-arrays): it is defined in C.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const char tenon_plugin_build[];

namespace tenon::sdk {

struct PluginInfo {
  const char* name;
  const char* version;
  uint32_t device_class = TENON_CLASS_CPU;
  std::span<const tenon_option> options = {};
  bool takes_quantized_nodes = false;
  bool fetches_weights = false;  ///< See TENON_FETCHES_WEIGHTS.
};

struct Device {
  std::string name;
  uint32_t layout = TENON_LAYOUT_ANY;
  uint32_t precisions = TENON_PRECISION_FP32;
  std::string driver = {};  ///< Its version, if what the plugin caches or packs depends on one.
  uint64_t traits = 0;      ///< TENON_DEVICE_*
};

/// Borrowed, like the strings that it gives, for the call that it is passed to.
class Config {
 public:
  explicit Config(const tenon_config* config) : config_(read_versioned(config)) {}

  uint32_t device() const { return config_.device; }
  uint32_t precisions() const { return config_.precisions; }

  /// The value of a declared option.
  std::string_view setting(std::string_view key) const {
    for (const tenon_setting& setting : std::span(config_.settings, config_.setting_count)) {
      if (setting.key == key) {
        return setting.value;
      }
    }
    throw Error(TENON_FAILED, "the option \"" + std::string(key) + "\" is not declared");
  }

 private:
  tenon_config config_;
};

namespace detail {

/// The C functions of a plugin's table, for one backend class.
template <typename Backend>
struct Adapter {
  template <typename Body>
  static tenon_status guarded(const tenon_host* host, const Body& body) {
    return catch_errors(body, [host](const char* message) { host->fail(host, message); });
  }

  static const Backend& backend_of(const tenon_backend* backend) {
    return *reinterpret_cast<const Backend*>(backend);
  }

  static const Program& program_of(const tenon_program* program) {
    return *reinterpret_cast<const Program*>(program);
  }

  static tenon_status list_devices(const tenon_host* host, void (*add)(void*, const tenon_device*),
                                   void* context) {
    return guarded(host, [&] {
      for (const Device& device : Backend::devices(Host(host))) {
        auto described = make_versioned<tenon_device>();
        described.device_class = Backend::kInfo.device_class;
        described.layout = device.layout;
        described.precisions = device.precisions;
        described.name = device.name.c_str();
        described.driver = device.driver.empty() ? nullptr : device.driver.c_str();
        described.traits = device.traits;
        add(context, &described);
      }
    });
  }

  static tenon_status open(const tenon_host* host, const tenon_config* config,
                           tenon_backend** backend) {
    return guarded(host, [&] {
      auto opened = std::make_unique<Backend>(Host(host), Config(config));
      *backend = reinterpret_cast<tenon_backend*>(opened.release());
    });
  }

  static void close(tenon_backend* backend) { delete &backend_of(backend); }

  static tenon_status supports(const tenon_host* host, tenon_backend* backend,
                               const tenon_graph* graph, uint32_t index, tenon_answer* result) {
    Answer answer;
    const tenon_status status = guarded(host, [&] {
      const Node node(*graph, index);
      answer = check_declared(node, Backend::kInfo.takes_quantized_nodes);
      if (answer) {
        answer = backend_of(backend).supports(node);
      }
    });
    if (status != TENON_OK) {
      return status;
    }
    if (!answer) {
      host->fail(host, answer.reason.c_str());
      return TENON_UNSUPPORTED;
    }
    write_versioned(tenon_answer{0, answer.cost_us}, result);
    return TENON_OK;
  }

  static Program make_program(const Backend& backend, Host host, Graph graph, bool fuse) {
    if constexpr (requires { backend.compile(host, graph, fuse); }) {
      return backend.compile(host, graph, fuse);
    } else {
      StepBuilder steps(host, graph);
      backend.compile(steps, fuse);
      return std::move(steps).finish();
    }
  }

  static tenon_status compile(const tenon_host* host, tenon_backend* backend,
                              const tenon_partition* partition, tenon_compiled* result) {
    return guarded(host, [&] {
      auto program = std::make_unique<Program>(make_program(
          backend_of(backend), Host(host), Graph(*partition->graph), partition->fuse != 0));
      tenon_compiled compiled{};
      compiled.workspace_bytes = program->workspace_bytes;
      compiled.program = reinterpret_cast<tenon_program*>(program.release());
      write_versioned(compiled, result);
    });
  }

  static tenon_status run(const tenon_host* host, const tenon_run* run) {
    return guarded(host, [&] { program_of(run->program).run(Host(host), *run); });
  }

  static void destroy_program(tenon_program* program) { delete &program_of(program); }

  static void describe(const tenon_program* program, void (*add)(void*, const tenon_step*),
                       void* context) {
    describe_steps(program_of(program).steps, add, context);
  }
};

}  // namespace detail

template <typename Backend>
const tenon_plugin* plugin_table() {
  static const tenon_plugin kTable = [] {
    auto table = make_versioned<tenon_plugin>();
    table.abi_major = TENON_ABI_MAJOR;
    table.abi_minor = TENON_ABI_MINOR;
    table.name = Backend::kInfo.name;
    table.version = Backend::kInfo.version;
    table.build = tenon_plugin_build != nullptr ? tenon_plugin_build : Backend::kInfo.version;
    table.device_class = Backend::kInfo.device_class;
    table.capabilities = Backend::kInfo.fetches_weights ? TENON_FETCHES_WEIGHTS : 0;
    table.options = Backend::kInfo.options.data();
    table.option_count = static_cast<uint32_t>(Backend::kInfo.options.size());
    table.list_devices = detail::Adapter<Backend>::list_devices;
    table.open = detail::Adapter<Backend>::open;
    table.close = detail::Adapter<Backend>::close;
    table.supports = detail::Adapter<Backend>::supports;
    table.compile = detail::Adapter<Backend>::compile;
    table.run = detail::Adapter<Backend>::run;
    table.destroy_program = detail::Adapter<Backend>::destroy_program;
    table.describe = detail::Adapter<Backend>::describe;
    return table;
  }();
  return &kTable;
}

}  // namespace tenon::sdk
