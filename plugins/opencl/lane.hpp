#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "buffer.hpp"
#include "staged_operands.hpp"

namespace tenon::opencl {

/// A device buffer that the host fills or reads in one piece. Where memory is unified it is mapped;
/// elsewhere it has a twin in pinned memory, from which the driver copies fastest.
class Staging {
 public:
  Staging(const std::shared_ptr<const Context>& context, uint64_t bytes);
  ~Staging();

  const Buffer& buffer() const { return buffer_; }

  /// The host puts the first `bytes` between the beginning and the end.
  void begin_upload(cl_command_queue queue, uint64_t bytes);
  void put(const gpu::StagedOperands& inputs) const {
    inputs.copy_to(mapped_, pinned_.has_value());
  }
  void end_upload(cl_command_queue queue, uint64_t bytes, cl_event* event);

  /// The host reads them between these two, once the queue has finished.
  const std::byte* begin_download(cl_command_queue queue, uint64_t bytes, cl_event* event);
  void end_download(cl_command_queue queue);

 private:
  cl_command_queue transfer_queue_;
  Buffer buffer_;
  std::optional<Buffer> pinned_;
  std::byte* mapped_ = nullptr;
};

/// A runner's staging buffers. These are slow to make, and a runner lasts only
/// until the sizes change, so they are passed on.
struct Lane {
  std::unique_ptr<Staging> inputs;
  std::unique_ptr<Staging> outputs;  ///< Its first word is the status, which is 0 between runs.
};

class LanePool {
 public:
  Lane take();
  void give_back(Lane lane);

 private:
  std::mutex mutex_;
  std::vector<Lane> lanes_;
};

}  // namespace tenon::opencl
