// The table of kernels for one instruction set. Files compiled with that set's flags include this
// header, so it holds plain data only: the linker could hand an inline function that was compiled
// there to a caller on a CPU without the set.
//
// Strides count elements. No kernel touches memory outside the elements that it is given.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::cpu::vector {

/// Elementwise functions of x = a, b and c, which are float32 unless said otherwise.
enum class Function : uint8_t {
  Abs,
  Neg,
  Sign,
  Floor,
  Ceil,
  Round,
  Sqrt,
  Exp,
  Log,
  Erf,
  Sin,
  Cos,
  Tanh,
  Relu,
  Clip,       ///< To [alpha, beta].
  LeakyRelu,  ///< With slope alpha.
  Sigmoid,
  HardSigmoid,  ///< alpha * x + beta, clipped to [0, 1].
  HardSwish,
  Silu,
  Gelu,
  GeluTanh,
  Softplus,
  Affine,  ///< alpha * x + beta.
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  PRelu,
  Pow,
};

/// Element (row, column) is data[row * row_stride + column * column_stride]. A scalar has strides
/// (0, 0), one value for each column (0, 1), one for each row (1, 0), and a matrix (its width, 1).
struct Operand {
  const void* data;
  size_t row_stride;
  size_t column_stride;  ///< 0 or 1.
};

/// y = f(a, b, c) over a tile. y may be the very same elements as an operand of its size.
struct ElementwisePass {
  Operand a;
  Operand b;
  Operand c;
  void* y;
  size_t y_stride;
  size_t rows;
  size_t columns;
  float alpha;
  float beta;
};

/// Returns false if an operand is invalid, which only an integer divisor of 0 is.
using ElementwiseKernel = bool (*)(const ElementwisePass& pass);

struct Kernels {
  const char* instruction_set;  ///< Ends the name of each step that runs one of these kernels.
  ElementwiseKernel (*elementwise)(Function function);
};

// The tables are constant data. Use one only on a CPU that has its instruction set.
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

}  // namespace tenon::cpu::vector
