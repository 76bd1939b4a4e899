#include "isolation/isolated_plugin.hpp"

#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "isolation/helper.hpp"
#include "isolation/isolated_backend.hpp"
#include "loader/backend.hpp"

namespace tenon::core {

IsolatedPlugin::IsolatedPlugin(const PluginLocation& location, const IsolationOptions& options,
                               const Log& log)
    : helper_(std::make_unique<Helper>(location.name, options, log)),
      table_(make_versioned<tenon_plugin>()) {
  HelperCall call(*helper_, Message::Load);
  Channel& channel = call.channel();
  channel.put_text(location.name);
  channel.put_text(location.path);
  call.complete();

  table_.abi_major = TENON_ABI_MAJOR;
  table_.abi_minor = channel.get<uint16_t>();
  table_.name = keep(channel.get_text());
  table_.version = keep(channel.get_text());
  table_.build = keep(channel.get_text());
  table_.device_class = channel.get<uint32_t>();
  table_.capabilities = channel.get<uint32_t>() & TENON_CAN_CROSS_COMPILE;
  table_.option_count = channel.get<uint32_t>();
  while (options_.size() < table_.option_count) {
    options_.push_back({keep(channel.get_text()), keep(channel.get_text()),
                        keep(channel.get_text()), channel.get<uint64_t>()});
  }
  table_.options = options_.data();
  abilities_ = channel.get<uint32_t>();
  add_isolated_calls(table_, abilities_);
}

IsolatedPlugin::~IsolatedPlugin() = default;

const char* IsolatedPlugin::keep(std::string text) {
  return texts_.emplace_back(std::make_unique<const std::string>(std::move(text)))->c_str();
}

int IsolatedPlugin::process_id() const {
  return helper_->process_id();
}

std::vector<Device> IsolatedPlugin::devices() const {
  HelperCall call(*helper_, Message::ListDevices);
  call.complete();
  Channel& channel = call.channel();
  std::vector<Device> devices;
  for (const auto count = channel.get<uint64_t>(); devices.size() < count;) {
    devices.push_back({channel.get_text(), channel.get_text(), channel.get<uint32_t>(),
                       channel.get<uint32_t>(), channel.get<uint32_t>(), channel.get<uint64_t>()});
  }
  channel.require(!devices.empty());
  return devices;
}

tenon_backend* IsolatedPlugin::open(const Device& device, const BackendConfig& config) const {
  HelperCall call(*helper_, Message::Open);
  Channel& channel = call.channel();
  channel.put(config.processor);
  channel.put(config.binding);
  channel.put(config.usable_cores);
  channel.put(config.device);
  channel.put(config.precisions);
  channel.put_text(config.target);
  for (const tenon_setting& setting : config.settings) {
    channel.put_text(setting.value);
  }
  call.complete();
  // A plugin for any other device has one thread feed it and wait.
  const uint32_t threads = device.device_class == TENON_CLASS_CPU ? config.processor.threads : 1;
  return make_isolated_backend(*helper_, (abilities_ & kHasBuffers) != 0, threads,
                               config.usable_cores);
}

}  // namespace tenon::core
