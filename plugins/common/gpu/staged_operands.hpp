#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <tenon/plugin.h>

namespace tenon::gpu {

/// The places in one staging buffer of those of a run's inputs, or outputs, that are in host
/// memory.
class StagedOperands {
 public:
  /// Lays them end to end from `first` on. It allocates only the first time.
  void lay_out(const tenon_memory* operands, std::span<const uint64_t> sizes, uint64_t first,
               uint32_t alignment);

  bool empty() const { return operands_.empty(); }

  /// By an operand's place among all the inputs or outputs.
  uint64_t offset_of(size_t position) const { return offsets_[position]; }

  uint64_t end() const { return end_; }

  /// Between the operands and a staging buffer that the host has mapped. With `is_for_bus`, only a
  /// device with its own memory will read that.
  void copy_to(std::byte* staging, bool is_for_bus) const;
  void copy_from(const std::byte* staging) const;

 private:
  struct Operand {
    void* data;
    uint64_t offset;
    uint64_t bytes;
  };

  std::vector<Operand> operands_;
  std::vector<uint64_t> offsets_;
  uint64_t end_ = 0;
};

}  // namespace tenon::gpu
