#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "device.hpp"
#include "device_backend.hpp"

namespace tenon::opencl {

/// Device memory. It keeps its context alive.
class Buffer final : public gpu::DeviceBuffer {
 public:
  /// With `is_for_host`, memory that the host can map without a copy.
  Buffer(std::shared_ptr<const Context> context, uint64_t bytes, bool is_for_host = false);

  cl_mem handle() const { return handle_.get(); }
  uint64_t bytes() const { return bytes_; }

  /// Unlike the handle, no later buffer has the same.
  uint64_t serial() const { return serial_; }

  void write(uint64_t offset, const void* source, uint64_t bytes) const override;
  void read(uint64_t offset, void* destination, uint64_t bytes) const override;

  /// Unless `blocks`, the bytes are there once the queue has finished.
  std::byte* map(cl_command_queue queue, cl_map_flags flags, uint64_t offset, uint64_t bytes,
                 bool blocks, cl_event* event = nullptr) const;
  void unmap(cl_command_queue queue, std::byte* mapped, cl_event* event = nullptr) const;

 private:
  std::shared_ptr<const Context> context_;
  Owned<cl_mem> handle_;
  uint64_t bytes_;
  uint64_t serial_;
  /// PoCL 3.1 crashes if two threads map the same bytes, since it knows a mapping by its address.
  std::unique_ptr<std::mutex> reading_ = std::make_unique<std::mutex>();
};

/// Where a tensor is during a run.
struct Region {
  const Buffer* buffer = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

inline const Buffer* buffer_of(const tenon_buffer* buffer) {
  return static_cast<const Buffer*>(gpu::DeviceBuffer::of(buffer));
}

}  // namespace tenon::opencl
