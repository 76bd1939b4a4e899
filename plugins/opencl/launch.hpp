#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "buffer.hpp"
#include "library.hpp"

namespace tenon::opencl {

/// A dispatch with a kernel object of its own, whose arguments stay set from run to run.
class Launch {
 public:
  /// The dispatch must outlive it. A kernel that fails the run writes `status_code`.
  Launch(const Context& context, const Library& library, const gpu::Dispatch& dispatch,
         uint32_t status_code);

  /// Sets the arguments, unless their regions are those of the last call. `regions` is by slot.
  void bind(std::span<const Region> regions, const Buffer* status);

  void enqueue(cl_command_queue queue, cl_event* event) const;

 private:
  bool note_regions(std::span<const Region> regions, const Buffer* status);
  cl_mem make_image(const Region& region, DType dtype);

  const Context* context_;
  const gpu::Dispatch* dispatch_;
  uint32_t status_code_;
  Owned<cl_kernel> kernel_;
  std::vector<std::array<uint64_t, 2>> bound_;  ///< By argument: a serial number and an offset.
  std::vector<Owned<cl_mem>> images_;
};

}  // namespace tenon::opencl
