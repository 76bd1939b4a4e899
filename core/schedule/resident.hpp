#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "memory/device_tensor.hpp"

namespace tenon::core {

/// The bytes of values that one run passed between host memory and backends with their own.
struct Traffic {
  uint64_t to_device_bytes = 0;
  uint64_t to_host_bytes = 0;
};

/// The device tensor that is one input or output of a session, run after run.
class Resident {
 public:
  explicit Resident(Traffic& traffic) : traffic_(traffic) {}

  /// Null if there is none in this run.
  const DeviceTensor::Ref& tensor() const { return tensor_; }

  void hold(DeviceTensor::Ref tensor) {
    tensor_ = std::move(tensor);
    has_copy_ = false;
  }

  /// Holds a tensor for `writer` to fill.
  void renew(const Backend& writer, DType dtype, std::span<const int64_t> extents) {
    hold(pool_.take(writer, dtype, extents));
  }

  /// For readers that cannot use its buffer. The device is read once.
  void* on_host() {
    if (!has_copy_) {
      copy_.reserve(tensor_->bytes());
      tensor_->read(copy_.data());
      traffic_.to_host_bytes += tensor_->bytes();
      has_copy_ = true;
    }
    return copy_.data();
  }

 private:
  Traffic& traffic_;
  TensorPool pool_;
  DeviceTensor::Ref tensor_;
  Buffer copy_;
  bool has_copy_ = false;
};

}  // namespace tenon::core
