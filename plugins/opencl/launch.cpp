#include "launch.hpp"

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

/// The image begins where the buffer does.
cl_mem Launch::make_image(const Region& region, DType dtype) {
  const cl_image_format format{
      CL_RGBA, static_cast<cl_channel_type>(dtype == DType::Float16 ? CL_HALF_FLOAT : CL_FLOAT)};
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  description.image_width = (region.offset + region.bytes) / (4 * size_of(dtype));
  description.buffer = region.buffer->handle();
  images_.push_back(create("make an image", cl().CreateImage, context_->handle(),
                           cl_mem_flags{CL_MEM_READ_ONLY}, &format, &description, nullptr));
  return images_.back().get();
}

void Launch::bind(std::span<const Region> regions, const Buffer* status) {
  if (!note_regions(regions, status)) {
    return;
  }
  // Should this fail halfway, the next call starts again.
  auto bound = std::exchange(bound_, {});
  images_.clear();
  cl_uint position = 0;
  const auto set_bytes = [&](const void* value, size_t bytes) {
    check(cl().SetKernelArg(kernel_.get(), position++, bytes, value), "set a kernel's argument");
  };
  const auto set_memory = [&](cl_mem memory) { set_bytes(&memory, sizeof(cl_mem)); };
  const auto set_word = [&](uint32_t word) { set_bytes(&word, sizeof word); };

  for (const gpu::Argument& argument : dispatch_->arguments) {
    const Region& region = regions[argument.slot.index];
    const auto type = static_cast<uint32_t>(argument.slot.dtype);
    if (argument.word_count != 0) {
      set_bytes(argument.words.data(), argument.word_count * sizeof(uint32_t));
    } else if (argument.kind == Kind::Status) {
      set_memory(status->handle());
      set_word(status_code_);
    } else if (argument.kind == Kind::Image) {
      set_memory(make_image(region, argument.slot.dtype));
      set_word(region.offset / (4 * size_of(argument.slot.dtype)));
    } else {
      set_memory(region.buffer != nullptr ? region.buffer->handle() : nullptr);
      set_word((region.buffer != nullptr ? region.offset : 0) + type);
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
