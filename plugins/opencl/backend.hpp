#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <tenon/sdk/host.hpp>

#include "lane.hpp"
#include "library.hpp"
#include "tuner.hpp"

namespace tenon::opencl {

class Backend;

struct Program {
  Backend* backend;
  gpu::Program steps;
  gpu::TuningTable tuning;
};

/// One device, opened for one model.
class Backend : public gpu::Driver {
 public:
  Backend(sdk::Host host, const sdk::Config& config);

  const std::shared_ptr<const Context>& context() const { return context_; }
  const gpu::Traits& traits() const { return context_->device().traits; }
  const Library& library() const { return library_; }
  LanePool& lanes() { return lanes_; }
  bool separates_buffers() const { return separates_buffers_; }

  Program compile(sdk::Host host, const tenon_partition& partition);

  /// The program's tuning results and the driver's binaries of its kernels.
  std::string save(const Program& program) const;

  /// Takes in what `save` gave, so that compiling the same partition builds and tunes nothing.
  void restore(std::string_view saved);

  uint32_t group_limit(sdk::Host host, const gpu::Kernel& kernel) override;
  std::unique_ptr<gpu::Trial> start_trial(sdk::Host host,
                                          std::span<const gpu::Storage> storage) override;

 private:
  std::shared_ptr<const Context> context_;
  bool permits_half_;
  bool separates_buffers_;
  gpu::Tuner tuner_;
  Library library_;
  LanePool lanes_;
};

}  // namespace tenon::opencl
