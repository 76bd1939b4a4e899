#include "trial.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "launch.hpp"

namespace tenon::opencl {
namespace {

class Trial : public gpu::Trial {
 public:
  Trial(std::shared_ptr<const Context> context, const Library& library,
        std::span<const gpu::Storage> storage)
      : context_(std::move(context)), library_(library), queue_(context_->create_queue(true)) {
    for (const gpu::Storage& each : storage) {
      regions_.push_back({buffer_of(each.buffer), each.position, each.bytes});
    }
  }

  void write(gpu::Slot slot, std::span<const std::byte> bytes) override {
    std::unique_ptr<Buffer>& buffer = buffers_[slot.index];
    if (!buffer || buffer->bytes() != bytes.size()) {
      buffer = std::make_unique<Buffer>(context_, bytes.size());
    }
    buffer->write(0, bytes.data(), bytes.size());
    regions_[slot.index] = {buffer.get(), 0, bytes.size()};
  }

  void read(gpu::Slot slot, std::span<std::byte> bytes) override {
    buffers_.at(slot.index)->read(0, bytes.data(), bytes.size());
  }

  double run(std::span<const gpu::Dispatch> dispatches, int repeats) override {
    std::vector<Launch> launches;
    for (const gpu::Dispatch& dispatch : dispatches) {
      launches.emplace_back(*context_, library_, dispatch, 0).bind(regions_, nullptr);
    }
    std::vector<Owned<cl_event>> events;
    for (int i = 0; i < repeats; ++i) {
      for (const Launch& launch : launches) {
        cl_event event = nullptr;
        launch.enqueue(queue_.get(), &event);
        events.emplace_back(event);
      }
    }
    check(cl().Finish(queue_.get()), "finish a trial");
    double least = std::numeric_limits<double>::infinity();
    for (size_t first = 0; first < events.size(); first += launches.size()) {
      // From the first kernel's start to the last one's end, so that a second launch is paid for.
      const cl_ulong start = interval_of(events[first].get()).start;
      const cl_ulong end = interval_of(events[first + launches.size() - 1].get()).end;
      least = std::min(least, static_cast<double>(end - start) * 1e-3);
    }
    return least;
  }

 private:
  std::shared_ptr<const Context> context_;
  const Library& library_;
  std::map<uint32_t, std::unique_ptr<Buffer>> buffers_;
  std::vector<Region> regions_;
  Owned<cl_command_queue> queue_;
};

}  // namespace

std::unique_ptr<gpu::Trial> make_trial(std::shared_ptr<const Context> context,
                                       const Library& library,
                                       std::span<const gpu::Storage> storage) {
  return std::make_unique<Trial>(std::move(context), library, storage);
}

}  // namespace tenon::opencl
