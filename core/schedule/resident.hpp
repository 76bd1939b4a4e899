#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "memory/device_tensor.hpp"

namespace tenon::core {

struct Resources;

/// The bytes of values that one run passed between host memory and backends with their own.
struct Traffic {
  uint64_t to_device_bytes = 0;
  uint64_t to_host_bytes = 0;
};

/// Where the app wants an output as a device tensor. Of outputs that are one value, the last here
/// decides.
enum class Keeping : uint8_t { OnDevice, OnHost, No };

/// The device tensor that is one input or output of a session, run after run.
class Resident {
 public:
  explicit Resident(Resources& resources) : resources_(resources) {}

  /// Null if there is none in this run.
  const DeviceTensor::Ref& tensor() const { return tensor_; }

  void hold(DeviceTensor::Ref tensor) {
    tensor_ = std::move(tensor);
    has_copy_ = false;
  }

  /// Frees what it keeps for later runs.
  void drop_spares() {
    pool_ = {};
    copy_ = {};
    has_copy_ = false;
  }

  /// For an output.
  Keeping keeping() const { return keeping_; }
  void keep(Keeping keeping) { keeping_ = keeping; }

  /// Holds a tensor for `writer` to fill.
  void renew(const Backend& writer, DType dtype, std::span<const int64_t> extents);

  /// For readers that cannot use its buffer. The device is read once, and a trace charges that to
  /// the first `reader`: a backend's place in the model's list, or nothing for the core.
  void* on_host(std::optional<uint32_t> reader = std::nullopt);

 private:
  Resources& resources_;
  TensorPool pool_;
  DeviceTensor::Ref tensor_;
  Buffer copy_;
  bool has_copy_ = false;
  Keeping keeping_ = Keeping::No;
};

}  // namespace tenon::core
