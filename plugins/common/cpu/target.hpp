#pragma once

#include <cstddef>

#include <tenon/sdk/host.hpp>

#include "int8/microkernels.hpp"
#include "microkernels.hpp"
#include "vector/kernels.hpp"

namespace tenon::cpu {

/// What the operator layer compiles for. The tables must outlive every program.
struct Target {
  Target(const sdk::Host& host, const Microkernels& matrix_kernels,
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

  const Microkernels* microkernels;
  const int8::Microkernels* integers;
  const vector::Kernels* vectors;
  size_t threads;
  size_t l1_floats;
  size_t l2_floats;
  bool allows_winograd = true;
};

}  // namespace tenon::cpu
