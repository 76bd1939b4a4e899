#include "buffer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace tenon::opencl {

Buffer::Buffer(std::shared_ptr<const Context> context, uint64_t bytes, bool is_for_host)
    : context_(std::move(context)), bytes_(bytes) {
  static std::atomic<uint64_t> made = 0;
  serial_ = ++made;
  const Device& device = context_->device();
  if (bytes > device.traits.max_buffer_bytes) {
    throw Error(TENON_OUT_OF_MEMORY, "a buffer of " + std::to_string(bytes) +
                                         " bytes is larger than the device's largest");
  }
  const cl_mem_flags flags =
      CL_MEM_READ_WRITE | (is_for_host || device.has_unified_memory ? CL_MEM_ALLOC_HOST_PTR : 0);
  handle_ = create("allocate device memory", cl().CreateBuffer, context_->handle(), flags,
                   std::max<size_t>(bytes, 1), nullptr);
}

void Buffer::write(uint64_t offset, const void* source, uint64_t bytes) const {
  if (bytes == 0) {
    return;
  }
  cl_command_queue queue = context_->transfer_queue();
  if (context_->device().has_unified_memory) {
    std::byte* mapped = map(queue, CL_MAP_WRITE_INVALIDATE_REGION, offset, bytes, true);
    std::memcpy(mapped, source, bytes);
    unmap(queue, mapped);
  } else {
    check(cl().EnqueueWriteBuffer(queue, handle(), CL_TRUE, offset, bytes, source, 0, nullptr,
                                  nullptr),
          "copy to the device");
  }
  // A blocking write only promises that the source has been read.
  check(cl().Finish(queue), "copy to the device");
}

void Buffer::read(uint64_t offset, void* destination, uint64_t bytes) const {
  if (bytes == 0) {
    return;
  }
  cl_command_queue queue = context_->transfer_queue();
  if (context_->device().has_unified_memory) {
    const std::lock_guard lock(*reading_);
    std::byte* mapped = map(queue, CL_MAP_READ, offset, bytes, true);
    std::memcpy(destination, mapped, bytes);
    unmap(queue, mapped);
    check(cl().Finish(queue), "copy from the device");
  } else {
    check(cl().EnqueueReadBuffer(queue, handle(), CL_TRUE, offset, bytes, destination, 0, nullptr,
                                 nullptr),
          "copy from the device");
  }
}

std::byte* Buffer::map(cl_command_queue queue, cl_map_flags flags, uint64_t offset, uint64_t bytes,
                       bool blocks, cl_event* event) const {
  cl_int code = CL_SUCCESS;
  void* mapped = cl().EnqueueMapBuffer(queue, handle(), blocks ? CL_TRUE : CL_FALSE, flags, offset,
                                       bytes, 0, nullptr, event, &code);
  check(code, "map device memory");
  return static_cast<std::byte*>(mapped);
}

void Buffer::unmap(cl_command_queue queue, std::byte* mapped, cl_event* event) const {
  check(cl().EnqueueUnmapMemObject(queue, handle(), mapped, 0, nullptr, event),
        "unmap device memory");
}

}  // namespace tenon::opencl
