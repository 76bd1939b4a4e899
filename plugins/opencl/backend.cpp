#include "backend.hpp"

#include <utility>

#include <tenon/sdk/backend.hpp>

#include "lowering.hpp"
#include "trial.hpp"

namespace tenon::opencl {
namespace {

std::shared_ptr<const Context> open_device(uint32_t index) {
  const std::vector<Device> devices = find_devices();
  if (index >= devices.size()) {
    throw Error(TENON_INVALID, "there is no device " + std::to_string(index));
  }
  return Context::of(devices[index]);
}

bool is_separate(std::string_view buffers) {
  if (buffers != "shared" && buffers != "separate") {
    throw Error(TENON_INVALID,
                "buffers is \"" + std::string(buffers) + "\", but must be shared or separate");
  }
  return buffers == "separate";
}

}  // namespace

Backend::Backend(const sdk::Config& config)
    : context_(open_device(config.device())),
      permits_half_((config.precisions() & TENON_PRECISION_FP16) != 0),
      separates_buffers_(is_separate(config.setting("buffers"))),
      preferred_(config.setting("prefer")),
      library_(context_) {}

Program Backend::compile(sdk::Host host, const tenon_partition& partition) {
  gpu::Builder builder(host, sdk::Graph(*partition.graph), traits(), permits_half_);
  gpu::lower(builder, partition.fuse != 0);
  gpu::Program program = std::move(builder).finish();
  for (gpu::Step& step : program.steps) {
    const auto found = std::ranges::find_if(step.candidates, [&](const gpu::Candidate& candidate) {
      return candidate.name.find(preferred_) != std::string::npos;
    });
    gpu::choose(host, *this, program, step,
                found != step.candidates.end() ? std::string(found->name) : "");
  }
  gpu::plan_workspace(program, host, traits());
  return {this, std::move(program)};
}

uint32_t Backend::group_limit(sdk::Host host, const gpu::Kernel& kernel) {
  return library_.prepare(host, kernel);
}

std::unique_ptr<gpu::Trial> Backend::start_trial(sdk::Host /*host*/,
                                                 std::span<const gpu::Storage> storage) {
  return make_trial(context_, library_, storage);
}

}  // namespace tenon::opencl
