#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "queue.hpp"
#include "region.hpp"

namespace tenon::vulkan {

/// Shares out large allocations of one kind of memory. A device may allow only 4,096, and each is
/// slow to make. Thread-safe.
class Heap {
  struct Block;

 public:
  enum class Kind : uint8_t {
    Device,  ///< The fastest for shaders. It is mapped where memory is unified.
    Host     ///< Mapped, and cached if the device has such memory.
  };

  /// Every piece begins at a multiple of this, as a uniform buffer may have to.
  static constexpr uint64_t kAlignment = 256;

  /// Its heap must outlive it.
  class Piece {
   public:
    Piece(Heap& heap, uint64_t bytes);
    Piece(const Piece&) = delete;
    Piece& operator=(const Piece&) = delete;
    ~Piece();

    /// Its size is rounded up to kAlignment.
    const Region& region() const { return region_; }

    /// Null unless the host can reach it, which it then does coherently.
    std::byte* mapped() const;

   private:
    Heap& heap_;
    Block* block_;
    Region region_;
  };

  Heap(const Queue& queue, Kind kind) : queue_(queue), kind_(kind) {}

 private:
  struct Block {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    std::byte* mapped = nullptr;
    uint64_t bytes = 0;
    std::map<uint64_t, uint64_t> gaps;  ///< The size at each offset. No two touch.

    bool is_unused() const { return gaps.size() == 1 && gaps.begin()->second == bytes; }
  };

  Block make_block(uint64_t bytes) const;
  Block& block_with_room(uint64_t bytes);

  const Queue& queue_;
  Kind kind_;
  std::mutex mutex_;
  std::list<Block> blocks_;
};

}  // namespace tenon::vulkan
