// The plugin's backend and its table.
#include <utility>

#include "plugin_table.hpp"
#include "runner.hpp"
#include "trial.hpp"

namespace tenon::vulkan {
namespace {

class Backend : public gpu::DeviceBackend {
 public:
  Backend(sdk::Host host, const sdk::Config& config, const Device& device)
      : DeviceBackend(host, config, "vulkan: " + device.name, device.traits),
        context_(Context::of(device)),
        library_(context_->queue()) {}

  std::unique_ptr<gpu::DeviceBuffer> create_buffer(uint64_t bytes) override {
    return std::make_unique<Buffer>(context_, bytes);
  }

  std::unique_ptr<gpu::DeviceRunner> create_runner(const gpu::Program& program) override {
    return std::make_unique<Runner>(context_, library_, program);
  }

  bool prepare(sdk::Host host, gpu::Dispatch& dispatch) override {
    return dispatch.fit(traits().max_group_size) && library_.prepare(host, dispatch);
  }

  std::unique_ptr<gpu::Trial> start_trial(sdk::Host host,
                                          std::span<const gpu::Storage> storage) override {
    return make_trial(host, context_, library_, storage);
  }

 private:
  std::string key_of(const gpu::Dispatch& dispatch) const override {
    return library_.key_of(dispatch);
  }

  std::string binary(const std::string& key) const override { return library_.binary(key); }

  bool adopt(const std::string& key, std::string_view binary) override {
    library_.adopt(key, binary);
    return true;
  }

  std::shared_ptr<Context> context_;
  Library library_;
};

}  // namespace
}  // namespace tenon::vulkan

const tenon_plugin* tenon_plugin_entry() {
  using namespace tenon;
  static const tenon_plugin kTable =
      gpu::make_table<vulkan::Backend, vulkan::find_devices>("vulkan", gpu::kTunerOptions);
  return &kTable;
}
