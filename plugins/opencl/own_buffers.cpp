#include "own_buffers.hpp"

#include <algorithm>
#include <utility>

namespace tenon::opencl {
namespace {

using Where = gpu::Storage::Kind;

struct Use {
  size_t slot = 0;
  size_t first = SIZE_MAX;
  size_t last = 0;
  bool is_image = false;
};

/// By slot, in steps.
std::vector<Use> find_uses(const gpu::Program& program) {
  std::vector<Use> uses(program.storage.size());
  for (size_t step = 0; step < program.steps.size(); ++step) {
    for (const gpu::Dispatch& dispatch : program.steps[step].dispatches) {
      for (const gpu::Argument& argument : dispatch.arguments) {
        const Where kind = program.storage[argument.slot.index].kind;
        Use& use = uses[argument.slot.index];
        use = {argument.slot.index, kind == Where::Input ? 0 : std::min(use.first, step),
               kind == Where::Output ? program.steps.size() : step,
               use.is_image || argument.kind == gpu::Argument::Kind::Image};
      }
    }
  }
  return uses;
}

}  // namespace

OwnBuffers::OwnBuffers(const std::shared_ptr<const Context>& context, const gpu::Program& program,
                       bool for_all)
    : program_(program), buffer_of_slot_(program.storage.size()) {
  std::vector<Use> uses = find_uses(program);
  std::erase_if(uses, [&](const Use& use) {
    const Where kind = program.storage[use.slot].kind;
    return kind == Where::Absent || kind == Where::Constant || !(for_all || use.is_image);
  });
  std::ranges::sort(uses, {}, &Use::first);

  struct Share {
    uint64_t bytes = 0;
    size_t last = 0;
    std::vector<size_t> slots = {};
  };
  std::vector<Share> shares;
  for (const Use& use : uses) {
    const auto free = std::ranges::find_if(
        shares, [&](const Share& share) { return !for_all && share.last < use.first; });
    Share& share = free != shares.end() ? *free : shares.emplace_back();
    share.bytes = std::max(share.bytes, program.storage[use.slot].bytes);
    share.last = use.last;
    share.slots.push_back(use.slot);
  }
  buffers_.reserve(shares.size());
  for (const Share& share : shares) {
    const Buffer& buffer = buffers_.emplace_back(context, share.bytes);
    for (const size_t slot : share.slots) {
      buffer_of_slot_[slot] = &buffer;
    }
  }
}

std::span<const Region> OwnBuffers::substitute(std::span<const Region> regions) {
  substituted_.assign(regions.begin(), regions.end());
  for (size_t slot = 0; slot < regions.size(); ++slot) {
    if (buffer_of_slot_[slot] != nullptr) {
      substituted_[slot] = {buffer_of_slot_[slot], 0, regions[slot].bytes};
    }
  }
  return substituted_;
}

void OwnBuffers::copy(cl_command_queue queue, Where kind, std::span<const Region> regions) const {
  for (size_t slot = 0; slot < regions.size(); ++slot) {
    if (buffer_of_slot_[slot] == nullptr || program_.storage[slot].kind != kind) {
      continue;
    }
    Region from = regions[slot];
    Region to{buffer_of_slot_[slot], 0, from.bytes};
    if (kind == Where::Output) {
      std::swap(from, to);
    }
    check(cl().EnqueueCopyBuffer(queue, from.buffer->handle(), to.buffer->handle(), from.offset,
                                 to.offset, from.bytes, 0, nullptr, nullptr),
          "copy between buffers");
  }
}

}  // namespace tenon::opencl
