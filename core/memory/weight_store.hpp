#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include <tenon/plugin.h>

#include "formats/mapped_file.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {

/// One packing, in host memory or on a device.
struct PackedWeights {
  tenon_memory memory;
  uint64_t bytes;
  std::shared_ptr<const void> owner;
  Charge charge;  ///< Of host memory that was allocated for it.
};

/// Has the plugin write a packing over zeroed bytes.
void fill_packing(const tenon_packing& packing, void* destination);

/// One backend's packed weights. Programs own them, and the store only finds them again, so a
/// packing is shared by all plans and freed with the last that uses it. Not thread-safe.
class WeightStore {
 public:
  /// Moves filled bytes to the device.
  using Upload = std::function<PackedWeights(const void* data, uint64_t bytes)>;

  /// Offers the bytes of a packing ready made. The store uses them where they lie.
  using Supply = std::function<std::optional<SharedBytes>()>;

  explicit WeightStore(Budget budget = nullptr) : budget_(std::move(budget)) {}

  /// `filled` is called if the packing had to be filled.
  std::shared_ptr<const PackedWeights> find_or_pack(
      const tenon_packing& packing, const Upload& upload, const Supply& supply = nullptr,
      const std::function<void()>& filled = [] {});

 private:
  PackedWeights allocate(uint64_t bytes);

  Budget budget_;
  std::unordered_map<std::string, std::weak_ptr<const PackedWeights>> entries_;
  size_t entries_after_sweep_ = 0;

  /// Packings are cut from shared chunks, so that small ones get huge pages too.
  std::weak_ptr<Buffer> chunk_;
  size_t chunk_used_ = 0;
  size_t allocated_ = 0;
};

}  // namespace tenon::core
