#include "memory/weight_store.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

constexpr size_t kChunkBytes = 16 * kHugePageBytes;

std::string key_of(const tenon_packing& packing) {
  const auto ids = std::as_bytes(std::span(packing.constant_ids, packing.constant_count));
  std::string key = fmt::format("{} {} {} ", packing.bytes, packing.on_device, ids.size());
  key.append(reinterpret_cast<const char*>(ids.data()), ids.size());
  return key + packing.format;
}

}  // namespace

void fill_packing(const tenon_packing& packing, void* destination) {
  if (const tenon_status status = packing.fill(packing.context, destination); status != TENON_OK) {
    throw Error(status, fmt::format("packing weights as {} failed", packing.format));
  }
}

PackedWeights WeightStore::allocate(uint64_t bytes) {
  Charge charge(budget_, bytes);
  std::shared_ptr<Buffer> chunk = chunk_.lock();
  if (!chunk || bytes > chunk->size() - chunk_used_) {
    // A model with few weights should not pay for a whole huge page.
    const bool is_tiny_model = bytes < kHugePageBytes && allocated_ + bytes < kHugePageBytes / 2;
    if (is_tiny_model || bytes > kChunkBytes / 4) {
      allocated_ += bytes;
      auto own = std::make_shared<Buffer>(bytes);
      return {{own->data(), nullptr, 0}, bytes, std::move(own), std::move(charge)};
    }
    chunk = std::make_shared<Buffer>(kChunkBytes);
    chunk_ = chunk;
    chunk_used_ = 0;
  }
  std::byte* data = chunk->data() + chunk_used_;
  chunk_used_ += round_up(bytes, TENON_ALIGNMENT);
  allocated_ += bytes;
  return {{data, nullptr, 0}, bytes, std::move(chunk), std::move(charge)};
}

std::shared_ptr<const PackedWeights> WeightStore::find_or_pack(
    const tenon_packing& packing, const Upload& upload, const Supply& supply,
    const std::function<void()>& filled) {
  if (entries_.size() > 2 * entries_after_sweep_ + 64) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    entries_after_sweep_ = entries_.size();
  }
  std::weak_ptr<const PackedWeights>& entry = entries_[key_of(packing)];
  std::shared_ptr<const PackedWeights> packed = entry.lock();
  if (packed) {
    return packed;
  }
  if (const std::optional<SharedBytes> ready = supply ? supply() : std::nullopt) {
    char* data = const_cast<char*>(ready->view.data());
    packed = std::make_shared<PackedWeights>(
        packing.on_device != 0 ? upload(data, packing.bytes)
                               : PackedWeights{{data, nullptr, 0}, packing.bytes, ready->owner});
  } else if (packing.on_device != 0) {
    const Buffer staging(packing.bytes, budget_);
    fill_packing(packing, staging.data());
    filled();
    packed = std::make_shared<PackedWeights>(upload(staging.data(), packing.bytes));
  } else {
    packed = std::make_shared<PackedWeights>(allocate(packing.bytes));
    fill_packing(packing, packed->memory.data);
    filled();
  }
  entry = packed;
  return packed;
}

}  // namespace tenon::core
