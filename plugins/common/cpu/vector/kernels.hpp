// The table of kernels for one instruction set. Files compiled with that set's flags include this
// header, so it holds plain data only: the linker could hand an inline function that was compiled
// there to a caller on a CPU without the set.
//
// Strides count elements. No kernel touches memory outside the elements that it is given.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::cpu::vector {

/// Elementwise functions of x (the operand a), or of a and b. Types are float32 unless said.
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
  Square,
  Cube,
  Reciprocal,
  Root,            ///< pow(x, 0.5), which differs from Sqrt at -0 and -infinity.
  ReciprocalRoot,  ///< pow(x, -0.5).
  FromHalf,        ///< x is float16.
  ToHalf,          ///< y is float16.
  FromInt8,        ///< Dequantize, with scale alpha and zero point beta.
  FromUInt8,
  ToInt8,  ///< Quantize, likewise.
  ToUInt8,
  ToUInt8With,  ///< Quantize, with the scale in b and the zero point in c, one of each.
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  PRelu,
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
  const void* parameters;  ///< For the kernels that say so.
};

/// level = saturate(round((x - input_zero) * scale) + zero_point), for uint8 levels.
struct Requantization {
  float input_zero;
  float scale;
  float zero_point;
};

/// With a and b less their zero points, a * a_scale + b * b_scale, or else a * b * a_scale. That is
/// rounded and saturated as above.
struct Combination {
  bool multiplies;
  float a_zero;
  float a_scale;
  float b_zero;
  float b_scale;
  float zero_point;
};

/// Returns false if an operand is invalid, which only an integer divisor of 0 is.
using ElementwiseKernel = bool (*)(const ElementwisePass& pass);

/// The operand of a kernel that works along one axis, as [outer, length, inner]. A kernel does
/// `outer` slabs and the first `width` of the `inner` positions in each.
struct AxisPass {
  const void* x;
  void* y;
  size_t outer;
  size_t length;
  size_t inner;
  size_t width;
};

using AxisKernel = void (*)(const AxisPass& pass);

/// Kernels that take any `length` above 0. Their results along one axis do not depend on `outer`
/// and `width`.
struct AxisKernels {
  AxisKernel contiguous;  ///< For an `inner` of 1.
  AxisKernel strided;
};

/// Normalizes each row of a dense matrix. y may be x; `scale` and `bias` may be null.
struct NormalizePass {
  const float* x;
  const float* scale;
  const float* bias;
  float* y;
  size_t rows;
  size_t length;
  float epsilon;
};

/// The taps of a pooling window along one axis that fall inside the input.
struct Window {
  size_t offset;  ///< Of the first.
  uint32_t taps;
  uint32_t divisor;  ///< This axis's factor in what an average divides by.
};

/// One row of a pooled image, channels last.
struct PoolPass {
  const void* x;
  void* y;
  size_t channels;
  Window depth;
  Window height;
  const Window* columns;
  size_t column_count;
  size_t depth_step;  ///< From tap to tap.
  size_t height_step;
  size_t column_step;
  Requantization levels;  ///< For an average of uint8.
};

/// Copies `rows` by `columns` runs of `run` bytes each. Here strides count bytes.
struct CopyPass {
  const std::byte* x;
  std::byte* y;
  size_t rows;
  size_t columns;
  size_t run;
  ptrdiff_t x_row_stride;
  ptrdiff_t x_column_stride;
  ptrdiff_t y_row_stride;
  ptrdiff_t y_column_stride;
};

using CopyKernel = void (*)(const CopyPass& pass);

/// For each of `count` outputs of `inner` elements, y = sum of weights[t] * x[offsets[t]...] over
/// that output's `taps` consecutive entries, which are 2 or 4.
struct BlendPass {
  const void* x;
  void* y;
  const size_t* offsets;
  const float* weights;
  size_t taps;
  size_t count;
  size_t inner;
};

/// Which of a BlendPass's operands are uint8 rather than float32. Floats hold levels less
/// their zero point.
struct BlendTypes {
  bool reads_levels;
  bool writes_levels;
  Requantization levels;
};

/// Replaces each score x by keep ? scale * x : fill.
struct SelectScoresPass {
  float* scores;
  size_t stride;
  size_t rows;
  size_t columns;
  float scale;
  const uint8_t* keep;
  size_t keep_row_stride;
  size_t keep_column_stride;  ///< 0 or 1.
  float fill;
};

/// One block of columns of a softmax along rows. Replaces each score x by its weight,
/// exp(scale * x + mask - peak), where a row's peak is the greatest so far.
struct WeighPass {
  float* scores;  ///< Each row has room for whole vectors, whose rest is overwritten.
  size_t stride;
  size_t rows;
  size_t columns;
  float scale;
  Operand mask;
  bool zero_nans;  ///< Whether a row whose total is NaN gets zeros as its weights and its factor.
  float* peaks;    ///< For each row, and updated: -infinity before the first block.
  float* totals;   ///< Of the weights, likewise: 0 before the first block.
  float* factors;  ///< Receives what brings each row's earlier weights to its new peak.
};

/// y = x matrix, or y += x matrix, for a row x and a `depth` by `columns` matrix.
struct RowProductPass {
  const float* x;
  const float* matrix;
  size_t stride;
  float* y;
  size_t depth;
  size_t columns;
  bool accumulates;
};

struct Kernels {
  const char* instruction_set;  ///< Ends the name of each step that runs one of these kernels.
  ElementwiseKernel (*elementwise)(Function function);

  // y is [outer, 1, inner].
  AxisKernels sum;
  AxisKernels mean;
  AxisKernels product;
  AxisKernels max;
  AxisKernels min;

  // y has the shape of x, and may be x.
  AxisKernels softmax;
  AxisKernels log_softmax;

  void (*layer_norm)(const NormalizePass& pass);
  void (*rms_norm)(const NormalizePass& pass);
  void (*max_pool)(const PoolPass& pass);
  void (*average_pool)(const PoolPass& pass);
  void (*blend)(const BlendPass& pass);

  // On uint8. The elementwise ones need column strides of 1.
  ElementwiseKernel look_up;  ///< `parameters` is a table of 256 bytes.
  ElementwiseKernel combine;  ///< `parameters` is a Combination.
  void (*max_pool_levels)(const PoolPass& pass);
  void (*average_pool_levels)(const PoolPass& pass);
  void (*blend_levels)(const BlendPass& pass, const BlendTypes& types);

  void (*select_scores)(const SelectScoresPass& pass);
  void (*weigh)(const WeighPass& pass);
  void (*multiply_by_rows)(const RowProductPass& pass);     ///< The stride is from row to row.
  void (*multiply_by_columns)(const RowProductPass& pass);  ///< From column to column.

  CopyKernel copy;
  /// For runs of 4 bytes that are adjacent down a column of x and along a row of y.
  CopyKernel transpose;
};

// The tables are constant data. Use one only on a CPU that has its instruction set.
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}
namespace neon {
extern const Kernels kKernels;
}

}  // namespace tenon::cpu::vector
