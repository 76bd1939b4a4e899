#pragma once

#include <span>
#include <string>

#include <tenon/sdk/backend.hpp>

#include "device_backend.hpp"

namespace tenon::gpu {

template <typename Body>
tenon_status guarded(const tenon_host* host, const Body& body) {
  return catch_errors(body, [host](const char* message) { host->fail(host, message); });
}

/// The calls that go through a DeviceBackend.
tenon_plugin make_common_table();

/// It borrows the strings.
tenon_device describe_device(const std::string& name, const std::string& driver,
                             const Traits& traits);

/// The table of a plugin whose DeviceBackend is made from a host, a config and a device.
/// `kFindDevices` returns its devices, best first, each with a `name`, a `driver` and `traits`.
template <typename Backend, auto kFindDevices>
tenon_plugin make_table(const char* name, std::span<const tenon_option> options) {
  tenon_plugin table = make_common_table();
  table.name = name;
  table.build = tenon_plugin_build;
  table.options = options.data();
  table.option_count = options.size();
  table.list_devices = [](const tenon_host* host, void (*add)(void*, const tenon_device*),
                          void* context) {
    return guarded(host, [&] {
      for (const auto& device : kFindDevices()) {
        const tenon_device described = describe_device(device.name, device.driver, device.traits);
        add(context, &described);
      }
    });
  };
  table.open = [](const tenon_host* host, const tenon_config* config, tenon_backend** backend) {
    return guarded(host, [&] {
      const sdk::Config settings(config);
      const auto devices = kFindDevices();
      if (settings.device() >= devices.size()) {
        throw Error(TENON_INVALID, "there is no device " + std::to_string(settings.device()));
      }
      DeviceBackend* opened = new Backend(sdk::Host(host), settings, devices[settings.device()]);
      *backend = reinterpret_cast<tenon_backend*>(opened);
    });
  };
  return table;
}

}  // namespace tenon::gpu
