#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "buffer.hpp"
#include "staged_operands.hpp"

namespace tenon::vulkan {

/// The memory through which a run's inputs, or its outputs, pass if the host has them. Where memory
/// is unified, shaders use it in place. Elsewhere it has a twin on the device.
class Staging {
 public:
  /// A buffer, and an offset in it.
  struct Place {
    const Buffer* buffer;
    uint64_t offset;
  };

  /// Makes room for those that are in host memory.
  void lay_out(const std::shared_ptr<Context>& context, const tenon_memory* operands,
               std::span<const uint64_t> sizes);

  /// Where shaders find an operand that has elements.
  Place place_of(const tenon_memory* operands, size_t position) const;

  bool empty() const { return operands_.empty(); }
  bool needs_copy() const { return !empty() && twin_.has_value(); }

  /// These two are for the copy.
  Region on_host() const { return mapped_->region().part(0, operands_.end()); }
  Region on_device() const { return twin_->region().part(0, operands_.end()); }

  /// Between the operands and the mapped memory.
  void fill() const { operands_.copy_to(mapped_->mapped(), twin_.has_value()); }
  void drain() const { operands_.copy_from(mapped_->mapped()); }

 private:
  gpu::StagedOperands operands_;
  std::optional<Buffer> mapped_;
  std::optional<Buffer> twin_;
};

}  // namespace tenon::vulkan
