#include "lane.hpp"

#include <utility>

namespace tenon::opencl {

Staging::Staging(const std::shared_ptr<const Context>& context, uint64_t bytes)
    : transfer_queue_(context->transfer_queue()), buffer_(context, bytes) {
  if (!context->device().has_unified_memory) {
    pinned_.emplace(context, bytes, true);
    mapped_ = pinned_->map(transfer_queue_, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, true);
  }
}

Staging::~Staging() {
  if (mapped_ != nullptr) {
    cl().EnqueueUnmapMemObject(transfer_queue_, (pinned_ ? *pinned_ : buffer_).handle(), mapped_, 0,
                               nullptr, nullptr);
    cl().Finish(transfer_queue_);
  }
}

void Staging::begin_upload(cl_command_queue queue, uint64_t bytes) {
  if (!pinned_) {
    mapped_ = buffer_.map(queue, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, true);
  }
}

void Staging::end_upload(cl_command_queue queue, uint64_t bytes, cl_event* event) {
  if (!pinned_) {
    buffer_.unmap(queue, std::exchange(mapped_, nullptr), event);
    return;
  }
  check(cl().EnqueueWriteBuffer(queue, buffer_.handle(), CL_FALSE, 0, bytes, mapped_, 0, nullptr,
                                event),
        "copy the inputs to the device");
}

const std::byte* Staging::begin_download(cl_command_queue queue, uint64_t bytes, cl_event* event) {
  if (!pinned_) {
    mapped_ = buffer_.map(queue, CL_MAP_READ, 0, bytes, false, event);
    return mapped_;
  }
  check(cl().EnqueueReadBuffer(queue, buffer_.handle(), CL_FALSE, 0, bytes, mapped_, 0, nullptr,
                               event),
        "copy the outputs from the device");
  return mapped_;
}

void Staging::end_download(cl_command_queue queue) {
  if (!pinned_) {
    buffer_.unmap(queue, std::exchange(mapped_, nullptr));
    // The next run may be on another queue.
    check(cl().Finish(queue), "unmap the outputs");
  }
}

Lane LanePool::take() {
  const std::lock_guard lock(mutex_);
  if (lanes_.empty()) {
    return {};
  }
  Lane lane = std::move(lanes_.front());
  lanes_.erase(lanes_.begin());
  return lane;
}

void LanePool::give_back(Lane lane) {
  constexpr size_t kMostIdle = 8;
  const std::lock_guard lock(mutex_);
  if (lanes_.size() < kMostIdle) {
    lanes_.push_back(std::move(lane));
  }
}

}  // namespace tenon::opencl
