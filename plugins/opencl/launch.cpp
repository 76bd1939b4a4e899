#include "launch.hpp"

#include <algorithm>
#include <utility>

namespace tenon::opencl {

using Kind = gpu::Argument::Kind;

Launch::Launch(const Context& context, const Library& library, const gpu::Dispatch& dispatch,
               uint32_t status_code)
    : context_(&context),
      dispatch_(&dispatch),
      status_code_(status_code),
      kernel_(library.instantiate(dispatch.kernel)) {}

/// Returns whether they differ from those bound.
bool Launch::note_regions(std::span<const Region> regions, const Buffer* status) {
  bool differs = bound_.empty();
  bound_.resize(dispatch_->arguments.size());
  for (size_t i = 0; i < bound_.size(); ++i) {
    const gpu::Argument& argument = dispatch_->arguments[i];
    const Region region =
        argument.kind == Kind::Status ? Region{status} : regions[argument.slot.index];
    const std::array now{region.buffer != nullptr ? region.buffer->serial() : 0, region.offset};
    differs |= std::exchange(bound_[i], now) != now;
  }
  return differs;
}

cl_mem Launch::cut_out(const Region& region) {
  if (region.offset == 0 && region.bytes == region.buffer->bytes()) {
    return region.buffer->handle();
  }
  const cl_buffer_region part{region.offset, region.bytes};
  return parts_
      .emplace_back(create("make a sub-buffer", cl().CreateSubBuffer, region.buffer->handle(),
                           cl_mem_flags{CL_MEM_READ_WRITE},
                           cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &part))
      .get();
}

std::pair<cl_mem, uint32_t> Launch::make_image(const Region& region, DType dtype) {
  const cl_image_format format{
      CL_RGBA, static_cast<cl_channel_type>(dtype == DType::Float16 ? CL_HALF_FLOAT : CL_FLOAT)};
  const size_t pixel_bytes = 4 * size_of(dtype);
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  description.image_width = region.bytes / pixel_bytes;
  description.buffer = cut_out(region);
  const auto create_image = [&](cl_int& code) {
    return cl().CreateImage(context_->handle(), CL_MEM_READ_ONLY, &format, &description, nullptr,
                            &code);
  };
  cl_int code = CL_SUCCESS;
  cl_mem image = create_image(code);
  uint32_t first_pixel = 0;
  if (code != CL_SUCCESS) {
    // PoCL, for one, makes no image over a sub-buffer.
    first_pixel = region.offset / pixel_bytes;
    description.image_width += first_pixel;
    description.buffer = region.buffer->handle();
    image = create_image(code);
  }
  check(code, "make an image");
  images_.emplace_back(image);
  return {image, first_pixel};
}

void Launch::bind(std::span<const Region> regions, const Buffer* status) {
  if (!note_regions(regions, status)) {
    return;
  }
  // Should this fail halfway, the next call starts again.
  auto bound = std::exchange(bound_, {});
  images_.clear();
  parts_.clear();
  cl_uint position = 0;
  const auto set_bytes = [&](const void* value, size_t bytes) {
    check(cl().SetKernelArg(kernel_.get(), position++, bytes, value), "set a kernel's argument");
  };
  const auto set_memory = [&](cl_mem memory) { set_bytes(&memory, sizeof(cl_mem)); };
  const auto set_word = [&](uint32_t word) { set_bytes(&word, sizeof word); };

  // A kernel may not write to a buffer that it reads as an image, but it may write to another part.
  const bool has_image =
      std::ranges::count(dispatch_->arguments, Kind::Image, &gpu::Argument::kind) != 0;
  for (const gpu::Argument& argument : dispatch_->arguments) {
    const Region& region = regions[argument.slot.index];
    const auto type = static_cast<uint32_t>(argument.slot.dtype);
    if (argument.kind == Kind::Words || argument.kind == Kind::Operations) {
      set_bytes(argument.words.data(), argument.word_count * sizeof(uint32_t));
    } else if (argument.kind == Kind::Status) {
      set_memory(status->handle());
      set_word(status_code_);
    } else if (argument.kind == Kind::Image) {
      const auto [image, first_pixel] = make_image(region, argument.slot.dtype);
      set_memory(image);
      set_word(first_pixel);
    } else if (region.buffer == nullptr) {
      set_memory(nullptr);
      set_word(type);
    } else {
      set_memory(has_image ? cut_out(region) : region.buffer->handle());
      set_word((has_image ? 0 : region.offset) + type);
    }
  }
  bound_ = std::move(bound);
}

void Launch::enqueue(cl_command_queue queue, cl_event* event) const {
  const std::array<size_t, 3> global = dispatch_->global_size();
  const std::array<size_t, 3> local{dispatch_->group_size, 1, 1};
  const cl_int code = cl().EnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, global.data(),
                                                local.data(), 0, nullptr, event);
  if (code != CL_SUCCESS) {
    check(code, ("launch the kernel " + dispatch_->kernel.name).c_str());
  }
}

}  // namespace tenon::opencl
