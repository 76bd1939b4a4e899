#include "backend.hpp"

#include <tenon/sdk/backend.hpp>

#include "runner.hpp"
#include "trial.hpp"

namespace tenon::opencl {
namespace {

bool is_separate(std::string_view buffers) {
  if (buffers != "shared" && buffers != "separate") {
    throw Error(TENON_INVALID,
                "buffers is \"" + std::string(buffers) + "\", but must be shared or separate");
  }
  return buffers == "separate";
}

}  // namespace

Backend::Backend(sdk::Host host, const sdk::Config& config, const Device& device)
    : DeviceBackend(host, config, "opencl: " + device.name, device.traits),
      context_(Context::of(device)),
      separates_buffers_(is_separate(config.setting("buffers"))),
      library_(context_) {}

std::unique_ptr<gpu::DeviceBuffer> Backend::create_buffer(uint64_t bytes) {
  return std::make_unique<Buffer>(context_, bytes);
}

std::unique_ptr<gpu::DeviceRunner> Backend::create_runner(const gpu::Program& program) {
  return std::make_unique<Runner>(*this, program);
}

bool Backend::prepare(sdk::Host host, gpu::Dispatch& dispatch) {
  return dispatch.fit(library_.prepare(host, dispatch.kernel));
}

std::unique_ptr<gpu::Trial> Backend::start_trial(sdk::Host /*host*/,
                                                 std::span<const gpu::Storage> storage) {
  return make_trial(context_, library_, storage);
}

}  // namespace tenon::opencl
