#pragma once

#include <cstdint>

namespace tenon::gpu {

/// The instruction, if any, that sums four products of bytes.
enum class DotProduct : uint8_t { None, Khronos, Arm, Qualcomm, Nvidia };

/// What lowering must know of a device.
struct Traits {
  uint32_t compute_units = 1;
  uint32_t max_group_size = 1;
  uint64_t local_bytes = 0;
  uint64_t max_buffer_bytes = 0;  ///< That a kernel can take as one operand.
  uint64_t max_workspace_bytes = 0;
  uint64_t max_image_pixels = 0;  ///< Of an image over a buffer; 0 without images.
  uint32_t max_inputs = 8;        ///< Tensors that one kernel can read: 7, or all 8 that any wants.
  uint32_t alignment = 64;        ///< At which the device wants tensors to begin, in bytes.
  bool is_cpu = false;
  uint32_t slowness = 1;  ///< How many times longer it takes than is usual for its class.
  bool ends_long_loops =
      false;  ///< Silently, after 65,535 iterations in all of a work-item's loops.
  bool prefers_local_memory = false;  ///< Tiles in local memory beat the caches.
  bool prefers_images = false;        ///< Only images are read through the nearest cache.
  bool has_half_arithmetic = false;
  DotProduct dot_product = DotProduct::None;
  /// How many work-items together multiply 16 by 16 matrices of halves; 0 if the device cannot.
  uint32_t matrix_lanes = 0;
};

}  // namespace tenon::gpu
