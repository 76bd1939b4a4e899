#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "context.hpp"
#include "device_backend.hpp"

namespace tenon::vulkan {

/// Device memory. It keeps its context alive.
class Buffer final : public gpu::DeviceBuffer {
 public:
  static const Buffer& of(const tenon_buffer* buffer) {
    return static_cast<const Buffer&>(*DeviceBuffer::of(buffer));
  }

  Buffer(std::shared_ptr<Context> context, uint64_t bytes, Heap::Kind kind = Heap::Kind::Device);

  const Context& context() const { return *context_; }
  const Region& region() const { return piece_.region(); }
  std::byte* mapped() const { return piece_.mapped(); }

  /// Unlike the region, no later buffer has the same. It is never 0.
  uint64_t serial() const { return serial_; }

  void write(uint64_t offset, const void* source, uint64_t bytes) const override;
  void read(uint64_t offset, void* destination, uint64_t bytes) const override;

 private:
  std::shared_ptr<Context> context_;
  Heap::Piece piece_;
  uint64_t serial_;
};

/// A region for each slot, of which only the constants' have bytes.
std::vector<Region> place_constants(std::span<const gpu::Storage> storage);

}  // namespace tenon::vulkan
