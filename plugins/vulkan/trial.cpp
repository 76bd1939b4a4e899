#include "trial.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "launches.hpp"
#include "search.hpp"

namespace tenon::vulkan {
namespace {

class Trial : public gpu::Trial {
 public:
  Trial(sdk::Host host, std::shared_ptr<Context> context, Library& library,
        std::span<const gpu::Storage> storage)
      : host_(host),
        context_(std::move(context)),
        library_(library),
        regions_(place_constants(storage)),
        commands_(context_->queue()) {}

  void write(gpu::Slot slot, std::span<const std::byte> bytes) override {
    buffers_.erase(slot.index);
    const Buffer& buffer = buffers_.try_emplace(slot.index, context_, bytes.size()).first->second;
    buffer.write(0, bytes.data(), bytes.size());
    regions_[slot.index] = buffer.region().part(0, bytes.size());
  }

  void read(gpu::Slot slot, std::span<std::byte> bytes) override {
    buffers_.at(slot.index).read(0, bytes.data(), bytes.size());
  }

  double run(std::span<const gpu::Dispatch> dispatches, int repeats) override {
    std::vector<const gpu::Dispatch*> sequence;
    for (size_t i = 0; i < repeats * dispatches.size(); ++i) {
      // Without its epilogue, a candidate has another pipeline.
      if (i < dispatches.size() && !library_.prepare(host_, dispatches[i])) {
        throw Error(TENON_FAILED, "it cannot be built for a trial");
      }
      sequence.push_back(&dispatches[i % dispatches.size()]);
    }
    const Launches launches(context_, library_, sequence);
    commands_.begin();
    std::optional<Timestamps> timestamps;
    if (context_->device().timestamp_bits != 0) {
      timestamps.emplace(context_->queue(), commands_, sequence.size() + 1);
    }
    const auto descriptors =
        launches.record(commands_, regions_, timestamps ? &*timestamps : nullptr);
    commands_.end();
    const double start = gpu::now_seconds();
    commands_.submit();
    commands_.wait();
    if (!timestamps) {
      return 1e6 * (gpu::now_seconds() - start) / repeats;
    }
    const std::vector<uint64_t> times = timestamps->read();
    uint64_t least = UINT64_MAX;
    for (size_t first = 0; first < sequence.size(); first += dispatches.size()) {
      least = std::min(least, times[first + dispatches.size()] - times[first]);
    }
    return 1e-3 * static_cast<double>(least);
  }

 private:
  sdk::Host host_;
  std::shared_ptr<Context> context_;
  Library& library_;
  std::map<uint32_t, Buffer> buffers_;
  std::vector<Region> regions_;
  Commands commands_;
};

}  // namespace

std::unique_ptr<gpu::Trial> make_trial(sdk::Host host, std::shared_ptr<Context> context,
                                       Library& library, std::span<const gpu::Storage> storage) {
  return std::make_unique<Trial>(host, std::move(context), library, storage);
}

}  // namespace tenon::vulkan
