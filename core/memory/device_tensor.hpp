#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <tenon/tenon.h>

#include "loader/backend.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {

/// A tensor in a backend's memory, which is the host's if it has none of its own. It keeps the
/// backend open. Once it has been handed out, it does not change until only its pool holds it.
///
/// It counts its own references, so that a pointer can be the C API's handle.
class DeviceTensor {
 public:
  class Ref {
   public:
    Ref() = default;
    explicit Ref(const DeviceTensor* tensor) : tensor_(tensor) { retain(tensor); }
    Ref(const Ref& other) : Ref(other.tensor_) {}
    Ref(Ref&& other) noexcept : tensor_(other.detach()) {}
    ~Ref() { release(tensor_); }

    Ref& operator=(Ref other) noexcept {
      std::swap(tensor_, other.tensor_);
      return *this;
    }

    explicit operator bool() const { return tensor_ != nullptr; }
    const DeviceTensor& operator*() const { return *tensor_; }
    const DeviceTensor* operator->() const { return tensor_; }

    /// Leaves the reference to the caller.
    const DeviceTensor* detach() { return std::exchange(tensor_, nullptr); }

   private:
    const DeviceTensor* tensor_ = nullptr;
  };

  /// Checks `source`, and copies it.
  static Ref upload(const Backend& backend, const tenon_tensor& source);

  /// Both accept null.
  static void retain(const DeviceTensor* tensor);
  static void release(const DeviceTensor* tensor);

  static const DeviceTensor* from_handle(const tenon_device_tensor* handle) {
    return reinterpret_cast<const DeviceTensor*>(handle);
  }

  const tenon_device_tensor* handle() const {
    return reinterpret_cast<const tenon_device_tensor*>(this);
  }

  /// Its type and shape, with no name and no data.
  const tenon_tensor& description() const { return description_; }
  uint64_t bytes() const { return bytes_; }

  const Backend& backend() const { return *backend_; }
  bool is_on_device() const { return buffer_ != nullptr; }
  tenon_memory memory() const { return {host_.data(), buffer_.get(), 0}; }

  void read(void* destination) const;

  /// Only for whoever made it or took it from a pool, before anyone else has it.
  void write(const void* source) const;

 private:
  friend class TensorPool;

  DeviceTensor(const Backend& backend, uint64_t capacity);
  ~DeviceTensor() = default;

  void describe(DType dtype, std::span<const int64_t> extents);

  mutable std::atomic<uint64_t> references_{0};
  std::shared_ptr<const Backend> backend_;  ///< Before the buffer, so that it outlasts it.
  uint64_t capacity_;
  std::shared_ptr<tenon_buffer> buffer_;
  Buffer host_;
  std::vector<int64_t> extents_;
  uint64_t bytes_ = 0;
  tenon_tensor description_{};
};

/// The tensors that one output of a session has been given in, to be used again once the app has
/// let go of them. Not thread-safe, though the tensors may be released on any thread.
class TensorPool {
 public:
  /// A tensor that nobody else holds, whose elements are undefined.
  DeviceTensor::Ref take(const Backend& backend, DType dtype, std::span<const int64_t> extents);

 private:
  std::vector<DeviceTensor::Ref> tensors_;
};

}  // namespace tenon::core
