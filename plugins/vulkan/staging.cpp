#include "staging.hpp"

namespace tenon::vulkan {

void Staging::lay_out(const std::shared_ptr<Context>& context, const tenon_memory* operands,
                      std::span<const uint64_t> sizes) {
  operands_.lay_out(operands, sizes, 0, TENON_ALIGNMENT);
  if (empty() || (mapped_ && mapped_->region().bytes >= operands_.end())) {
    return;
  }
  // The mapped buffer comes last, since it stands for both.
  mapped_.reset();
  if (!context->device().has_unified_memory) {
    twin_.emplace(context, operands_.end());
  }
  mapped_.emplace(context, operands_.end(), Heap::Kind::Host);
}

Staging::Place Staging::place_of(const tenon_memory* operands, size_t position) const {
  if (const tenon_memory& memory = operands[position]; memory.buffer != nullptr) {
    return {&Buffer::of(memory.buffer), memory.offset};
  }
  return {twin_ ? &*twin_ : &*mapped_, operands_.offset_of(position)};
}

}  // namespace tenon::vulkan
