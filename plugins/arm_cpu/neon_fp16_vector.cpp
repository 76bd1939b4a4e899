// The elementwise functions and pooling that keep a network in float16 between its convolutions.
#include "halves.hpp"
#include "tables.hpp"

namespace tenon::cpu::arm {
namespace {

using vector::ElementwisePass;
using vector::Function;

struct Local;
using Halves = HalvesFor<Local>;
using Vector = Halves::Vector;

const Half* row_of(const vector::Operand& operand, size_t row) {
  return static_cast<const Half*>(operand.data) + row * operand.row_stride;
}

/// Calls prepare(row), which returns compute(column, lanes), and stores what that returns.
template <typename Prepare>
TENON_INLINE inline void fill(const ElementwisePass& pass, const Prepare& prepare) {
  for (size_t row = 0; row < pass.rows; ++row) {
    const auto compute = prepare(row);
    Half* y = static_cast<Half*>(pass.y) + row * pass.y_stride;
    for_each_vector<Halves>(pass.columns, [&](size_t i, auto lanes) TENON_INLINE {
      lanes.store(y + i, compute(i, lanes));
    });
  }
}

template <auto Apply>
bool unary(const ElementwisePass& pass) {
  const Vector alpha = Halves::broadcast(pass.alpha);
  const Vector beta = Halves::broadcast(pass.beta);
  fill(pass, [&](size_t row) {
    return [=, x = row_of(pass.a, row)](size_t i, auto lanes) {
      return Apply(lanes.load(x + i), alpha, beta);
    };
  });
  return true;
}

template <auto Apply, bool VariesA, bool VariesB>
void binary_rows(const ElementwisePass& pass) {
  fill(pass, [&](size_t row) {
    const Half* a = row_of(pass.a, row);
    const Half* b = row_of(pass.b, row);
    return [=, first_a = vdupq_n_f16(*a), first_b = vdupq_n_f16(*b)](size_t i, auto lanes) {
      return Apply(VariesA ? lanes.load(a + i) : first_a, VariesB ? lanes.load(b + i) : first_b);
    };
  });
}

template <auto Apply>
bool binary(const ElementwisePass& pass) {
  const auto rows = pass.a.column_stride == 0   ? binary_rows<Apply, false, true>
                    : pass.b.column_stride == 0 ? binary_rows<Apply, true, false>
                                                : binary_rows<Apply, true, true>;
  rows(pass);
  return true;
}

/// For functions whose polynomials need float32: converts a block at a time, there and back.
template <Function Which>
bool through_floats(const ElementwisePass& pass) {
  constexpr size_t kBlock = 1024;
  const auto find = vector::neon::kKernels.elementwise;
  float block[kBlock];
  for (size_t first = 0; first < pass.columns; first += kBlock) {
    const size_t columns = pass.columns - first < kBlock ? pass.columns - first : kBlock;
    const size_t most_rows = kBlock / columns;
    for (size_t row = 0; row < pass.rows; row += most_rows) {
      const size_t rows = pass.rows - row < most_rows ? pass.rows - row : most_rows;
      const vector::Operand x{row_of(pass.a, row) + first, pass.a.row_stride, 1};
      const vector::Operand floats{block, columns, 1};
      Half* y = static_cast<Half*>(pass.y) + row * pass.y_stride + first;
      find(Function::FromHalf)({x, {}, {}, block, columns, rows, columns});
      find(Which)({floats, {}, {}, block, 0, 1, rows * columns});
      find(Function::ToHalf)({floats, {}, {}, y, pass.y_stride, rows, columns});
    }
  }
  return true;
}

Vector prelu(Vector x, Vector slope) {
  return vbslq_f16(vcltzq_f16(x), x * slope, x);
}

Vector leaky_relu(Vector x, Vector alpha, Vector /*beta*/) {
  return prelu(x, alpha);
}

Vector relu(Vector x, Vector /*alpha*/, Vector /*beta*/) {
  return vmaxq_f16(x, Halves::broadcast(0));
}

Vector hard_sigmoid(Vector x, Vector alpha, Vector beta) {
  return Halves::clamp(vfmaq_f16(beta, x, alpha), Halves::broadcast(0), Halves::broadcast(1));
}

Vector hard_swish(Vector x, Vector /*alpha*/, Vector /*beta*/) {
  return x * hard_sigmoid(x, Halves::broadcast(1.0F / 6), Halves::broadcast(0.5F));
}

Vector add(Vector a, Vector b) {
  return a + b;
}

Vector subtract(Vector a, Vector b) {
  return a - b;
}

Vector multiply(Vector a, Vector b) {
  return a * b;
}

vector::ElementwiseKernel find_elementwise(Function function) {
  // clang-format off
  switch (function) {
    case Function::Relu: return unary<relu>;
    case Function::Clip: return unary<Halves::clamp>;
    case Function::LeakyRelu: return unary<leaky_relu>;
    case Function::HardSigmoid: return unary<hard_sigmoid>;
    case Function::HardSwish: return unary<hard_swish>;
    case Function::Sigmoid: return through_floats<Function::Sigmoid>;
    case Function::Silu: return through_floats<Function::Silu>;
    case Function::Gelu: return through_floats<Function::Gelu>;
    case Function::GeluTanh: return through_floats<Function::GeluTanh>;
    case Function::Tanh: return through_floats<Function::Tanh>;
    case Function::Add: return binary<add>;
    case Function::Sub: return binary<subtract>;
    case Function::Mul: return binary<multiply>;
    case Function::PRelu: return binary<prelu>;
    default: return nullptr;
  }
  // clang-format on
}

/// Pools `Vectors` vectors of one pixel's channels. x points at its first tap.
template <size_t Vectors, typename Lanes>
TENON_INLINE inline void pool_channels(const vector::PoolPass& pass, size_t taps, const Half* x,
                                       Half* y, Lanes lanes) {
  Vector greatest[Vectors];
  for_each_constant<Vectors>(
      [&](auto v) TENON_INLINE { greatest[v.kValue] = lanes.load(x + v.kValue * Halves::kLanes); });
  for (size_t plane = 0; plane < pass.depth.taps; ++plane) {
    for (size_t row = 0; row < pass.height.taps; ++row) {
      const Half* tap = x + plane * pass.depth_step + row * pass.height_step;
      for (size_t left = taps; left != 0; --left, tap += pass.column_step) {
        for_each_constant<Vectors>([&](auto v) TENON_INLINE {
          const Vector value = lanes.load(tap + v.kValue * Halves::kLanes);
          greatest[v.kValue] = vmaxnmq_f16(greatest[v.kValue], value);
        });
      }
    }
  }
  for_each_constant<Vectors>(
      [&](auto v) TENON_INLINE { lanes.store(y + v.kValue * Halves::kLanes, greatest[v.kValue]); });
}

/// Every window has a tap.
void max_pool(const vector::PoolPass& pass) {
  constexpr size_t kVectors = 4;
  const size_t wide = pass.channels - pass.channels % (kVectors * Halves::kLanes);
  const Half* row = static_cast<const Half*>(pass.x) + pass.depth.offset + pass.height.offset;
  Half* y = static_cast<Half*>(pass.y);
  for (size_t pixel = 0; pixel < pass.column_count; ++pixel, y += pass.channels) {
    const Half* x = row + pass.columns[pixel].offset;
    const size_t taps = pass.columns[pixel].taps;
    for (size_t i = 0; i < wide; i += kVectors * Halves::kLanes) {
      pool_channels<kVectors>(pass, taps, x + i, y + i, AllLanes<Halves>{});
    }
    for_each_vector<Halves>(pass.channels - wide, [&](size_t i, auto lanes) TENON_INLINE {
      pool_channels<1>(pass, taps, x + wide + i, y + wide + i, lanes);
    });
  }
}

void copy_bytes(const vector::CopyPass& pass) {
  vector::neon::kKernels.copy(pass);
}

}  // namespace

constinit const vector::Kernels kHalfVectorKernels{
    .instruction_set = "neon",
    .elementwise = find_elementwise,
    .max_pool = max_pool,
    .copy = copy_bytes,
};

}  // namespace tenon::cpu::arm
