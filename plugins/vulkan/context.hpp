#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "commands.hpp"
#include "heap.hpp"

namespace tenon::vulkan {

/// One for each device in a process, so that a buffer of one model can be read by another.
/// Thread-safe.
class Context {
 public:
  /// Once a device has been lost, this opens it anew.
  static std::shared_ptr<Context> of(const Device& device);

  explicit Context(const Device& device) : queue_(device) {}

  const Queue& queue() const { return queue_; }
  const Device& device() const { return queue_.device(); }
  Heap& heap(Heap::Kind kind) { return kind == Heap::Kind::Host ? host_heap_ : device_heap_; }

  /// For memory that is not mapped. Both return when the copy is complete.
  void upload(const std::byte* source, const Region& target);
  void download(const Region& source, std::byte* target);

 private:
  void copy_and_wait(const Region& from, const Region& to);

  Queue queue_;
  Heap device_heap_{queue_, Heap::Kind::Device};
  Heap host_heap_{queue_, Heap::Kind::Host};
  std::mutex copying_;
  Commands copies_{queue_};
};

}  // namespace tenon::vulkan
