// Runs nodes on the portable CPU operators alone, with each table of kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <doctest/doctest.h>

#include "vector/operators.hpp"

namespace tenon::test::vector {

using cpu::vector::Kernels;
using Index = std::vector<int64_t>;
using Number = long double;  ///< Holds every element of every type.

struct Tensor {
  DType dtype = DType::Float32;
  Index shape;
  std::vector<Number> elements;
  bool is_constant = false;

  /// An axis of extent 1 takes any position, as in broadcasting.
  Number at(const Index& position) const;
};

Tensor tabulate(DType dtype, const Index& shape,
                const std::function<Number(const Index&)>& element);

/// Floats are multiples of 1/64 from -4 to 4, and integers lie from -100 (or 0) to 100.
Tensor random_tensor(const Index& shape, DType dtype = DType::Float32);

Tensor row_of(std::vector<Number> elements, DType dtype = DType::Float32);

inline Tensor constant(Tensor tensor) {
  tensor.is_constant = true;
  return tensor;
}

struct Attribute {
  const char* name;
  std::variant<Index, std::vector<float>, std::string> value;
};

/// Inputs that stand for the result of the node before, and for none.
inline const Tensor kPrevious{.dtype = DType{0}};
inline const Tensor kAbsent{.dtype = DType{99}};

struct Call {
  Op op;
  std::vector<Tensor> inputs;
  std::vector<Attribute> attributes = {};
};

/// An element may be off by `absolute` plus `relative` times its expected size.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// Runs a chain of nodes as one step: with one thread and with several, with the buffers against an
/// untouchable page at either end, and with inputs that it may write over. Checks that each way
/// gives the same bits without allocating, and that they are the expected ones. Returns the step's
/// name. Throws what the step throws, or TENON_UNSUPPORTED if a node is declined.
std::string check_chain(const Kernels& kernels, const std::vector<Call>& calls,
                        const std::vector<Tensor>& expected, Tolerance tolerance = {});

inline std::string check(const Kernels& kernels, const Call& call, const Tensor& expected,
                         Tolerance tolerance = {}) {
  return check_chain(kernels, {call}, {expected}, tolerance);
}

#if defined(__aarch64__)

struct Neon {
  static const Kernels* kernels() { return &cpu::vector::neon::kKernels; }
};

#define KERNEL_TABLES Neon

#else

struct Avx2 {
  static const Kernels* kernels() {
    const bool runs = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    return runs ? &cpu::vector::avx2::kKernels : nullptr;
  }
};

struct Avx512 {
  static const Kernels* kernels() {
    const bool runs = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    return runs ? &cpu::vector::avx512::kKernels : nullptr;
  }
};

#define KERNEL_TABLES Avx2, Avx512

#endif

}  // namespace tenon::test::vector

#if defined(__aarch64__)
TYPE_TO_STRING_AS("neon", tenon::test::vector::Neon);
#else
TYPE_TO_STRING_AS("avx2", tenon::test::vector::Avx2);
TYPE_TO_STRING_AS("avx512", tenon::test::vector::Avx512);
#endif

/// One test case for each table, whose body sees it as `kernels`.
#define KERNEL_TEST(function, behaviour)                      \
  void function(const Kernels& kernels);                      \
  TEST_CASE_TEMPLATE(behaviour, Table, KERNEL_TABLES) {       \
    if (Table::kernels() == nullptr) {                        \
      MESSAGE("skipped: this CPU lacks the instruction set"); \
      return;                                                 \
    }                                                         \
    function(*Table::kernels());                              \
  }                                                           \
  void function(const Kernels& kernels)
