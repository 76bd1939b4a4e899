#pragma once

#include <memory>
#include <span>
#include <vector>

#include "buffer.hpp"
#include "program.hpp"

namespace tenon::opencl {

/// Buffers for the tensors of one runner that cannot lie in the workspace: those that are read as
/// images. A kernel may not write to a buffer that it reads as an image, and drivers differ on
/// images over sub-buffers, which PoCL refuses and with which NVIDIA's has crashed.
class OwnBuffers {
 public:
  /// With `for_all`, every tensor but the constants gets a buffer to itself, of its exact size.
  /// Otherwise tensors that are not in use at the same time share one.
  OwnBuffers(const std::shared_ptr<const Context>& context, const gpu::Program& program,
             bool for_all);

  /// `regions`, by slot, with these buffers in their places. Valid until the next call.
  std::span<const Region> substitute(std::span<const Region> regions);

  /// Copies the inputs that have a buffer here from `regions`, or the outputs to `regions`.
  void copy(cl_command_queue queue, gpu::Storage::Kind kind, std::span<const Region> regions) const;

 private:
  const gpu::Program& program_;
  std::vector<Buffer> buffers_;
  std::vector<const Buffer*> buffer_of_slot_;
  std::vector<Region> substituted_;
};

}  // namespace tenon::opencl
