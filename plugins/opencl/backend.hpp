#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <tenon/sdk/host.hpp>

#include "device_backend.hpp"
#include "lane.hpp"
#include "library.hpp"

namespace tenon::opencl {

class Backend : public gpu::DeviceBackend {
 public:
  Backend(sdk::Host host, const sdk::Config& config, const Device& device);

  const std::shared_ptr<const Context>& context() const { return context_; }
  const Library& library() const { return library_; }
  LanePool& lanes() { return lanes_; }
  bool separates_buffers() const { return separates_buffers_; }

  std::unique_ptr<gpu::DeviceBuffer> create_buffer(uint64_t bytes) override;
  std::unique_ptr<gpu::DeviceRunner> create_runner(const gpu::Program& program) override;
  bool prepare(sdk::Host host, gpu::Dispatch& dispatch) override;
  std::unique_ptr<gpu::Trial> start_trial(sdk::Host host,
                                          std::span<const gpu::Storage> storage) override;

 private:
  std::string key_of(const gpu::Dispatch& dispatch) const override {
    return Library::key_of(dispatch.kernel);
  }
  std::string binary(const std::string& key) const override { return library_.binary(key); }
  bool adopt(const std::string& key, std::string_view binary) override {
    return library_.adopt(key, binary);
  }

  std::shared_ptr<const Context> context_;
  bool separates_buffers_;
  Library library_;
  LanePool lanes_;
};

}  // namespace tenon::opencl
