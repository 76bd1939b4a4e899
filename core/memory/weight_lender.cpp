#include "memory/weight_lender.hpp"

#include <tenon/plugin.h>

#include "graph/errors.hpp"

namespace tenon::core {

const Tensor* WeightLender::find(uint64_t id) const {
  return constants_ != nullptr && constants_->contains(id) ? constants_->at(id) : nullptr;
}

const void* WeightLender::fetch(uint64_t id, uint32_t flags) {
  const Tensor* weights = find(id);
  if (weights == nullptr) {
    throw invalid("there is no constant {} to fetch", id);
  }
  if ((flags & TENON_FETCH_FOR_PACKING) == 0 || !weights->is_deferred()) {
    return (flags & TENON_FETCH_UNALIGNED) != 0 ? weights->unaligned_data() : weights->data();
  }
  Buffer& buffer = lent_ < buffers_.size() ? buffers_[lent_] : buffers_.emplace_back();
  ++lent_;
  buffer.reserve(weights->bytes());
  weights->copy_to(buffer.data());
  return buffer.data();
}

void WeightLender::take_back(std::span<const uint64_t> ids) {
  lent_ = 0;
  for (const uint64_t id : ids) {
    if (const Tensor* weights = find(id)) {
      weights->release();
    }
  }
}

}  // namespace tenon::core
