#pragma once

#include <cstddef>
#include <type_traits>

#include <tenon/sdk/host.hpp>

#include "int8/microkernels.hpp"
#include "microkernels.hpp"
#include "vector/kernels.hpp"

namespace tenon::cpu {

/// What the operator layer compiles for. The tables must outlive every program.
struct Target {
  Target(const sdk::Host& host, const Microkernels<float>& matrix_kernels,
         const int8::Microkernels& integer_kernels, const vector::Kernels& vector_kernels)
      : microkernels(&matrix_kernels),
        integers(&integer_kernels),
        vectors(&vector_kernels),
        threads(host.threads()) {
    const tenon_cpu cpu = host.cpu();
    l1_floats = (cpu.cache_bytes[0] != 0 ? cpu.cache_bytes[0] : 32 << 10) / sizeof(float);
    l2_floats = (cpu.cache_bytes[1] != 0 ? cpu.cache_bytes[1] : 512 << 10) / sizeof(float);
  }

  /// For work inside one task.
  Target with_one_thread() const {
    Target result = *this;
    result.threads = 1;
    return result;
  }

  template <typename T>
  const Microkernels<T>& microkernels_of() const {
    if constexpr (std::is_same_v<T, float>) {
      return *microkernels;
    } else {
      return *half_microkernels;
    }
  }

  template <typename T>
  const vector::Kernels& vectors_of() const {
    return std::is_same_v<T, float> ? *vectors : *half_vectors;
  }

  /// The caches' sizes, in elements.
  template <typename T>
  size_t l1() const {
    return l1_floats * sizeof(float) / sizeof(T);
  }
  template <typename T>
  size_t l2() const {
    return l2_floats * sizeof(float) / sizeof(T);
  }

  const Microkernels<float>* microkernels;
  const int8::Microkernels* integers;
  const vector::Kernels* vectors;
  /// Null unless fp16 arithmetic is both present and permitted.
  const Microkernels<Half>* half_microkernels = nullptr;
  const vector::Kernels* half_vectors = nullptr;
  size_t threads;
  size_t l1_floats;
  size_t l2_floats;
  bool allows_winograd = true;
};

}  // namespace tenon::cpu
