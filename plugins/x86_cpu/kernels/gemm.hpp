// The GEMM microkernel. It reads the rows of A where they are, so activations are never packed.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu::x86 {

inline constexpr size_t kLineFloats = 16;
inline constexpr size_t kGemmUnroll = 4;

/// Rows x Vectors sums. Every loop over them is unrolled, which keeps them in registers.
template <typename Isa, size_t Rows, size_t Vectors>
class GemmTile {
 public:
  using Vector = typename Isa::Vector;
  static constexpr size_t kWidth = Vectors * Isa::kLanes;

  /// Computes `count` tiles from `row` on. `upcoming` advances by `pace` each kGemmUnroll steps.
  [[gnu::noinline]] static void run(const GemmCall& call, size_t row, size_t count,
                                    const float* upcoming, size_t pace) {
    for (; count != 0; --count, row += Rows) {
      GemmTile tile;
      prefetch_results(call, row);
      upcoming = tile.accumulate(call, row, upcoming, pace);
      if (call.columns == kWidth) {
        tile.finish(call, row, AllLanes<Isa>{});
      } else {
        tile.finish(call, row, FirstLanes<Isa>(call.columns - (kWidth - Isa::kLanes)));
      }
    }
  }

 private:
  /// A panel's results are too far apart for the hardware to foresee.
  [[gnu::always_inline]] static void prefetch_results(const GemmCall& call, size_t row) {
    const float* first = call.finish.addend != nullptr ? call.finish.addend : call.c;
#pragma GCC unroll 16
    for (size_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (size_t column = 0; column < kWidth; column += kLineFloats) {
        __builtin_prefetch(first + (row + r) * call.c_stride + column);
      }
    }
  }

  [[gnu::always_inline]] const float* accumulate(const GemmCall& call, size_t row,
                                                 const float* upcoming, size_t pace) {
    const float* a[Rows];
    a[0] = call.a + row * call.a_stride;
#pragma GCC unroll 16
    for (size_t r = 1; r < Rows; ++r) {
      a[r] = a[r - 1] + call.a_stride;
    }
    const float* b = call.b;
    for (size_t left = call.depth / kGemmUnroll; left != 0; --left) {
#pragma GCC unroll 8
      for (size_t offset = 0; offset < kWidth * kGemmUnroll / 2; offset += kLineFloats) {
        __builtin_prefetch(upcoming + offset, 0, 2);
      }
      upcoming += pace;
      advance<kGemmUnroll>(a, b);
    }
#pragma GCC unroll 1
    for (size_t left = call.depth % kGemmUnroll; left != 0; --left) {
      advance<1>(a, b);
    }
    return upcoming;
  }

  template <size_t Steps>
  [[gnu::always_inline]] void advance(const float* (&a)[Rows], const float*& b) {
#pragma GCC unroll 4
    for (size_t k = 0; k < Steps; ++k, b += kWidth) {
      Vector weights[Vectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) {
        weights[v] = Isa::in_register(Isa::load(b + v * Isa::kLanes));
      }
#pragma GCC unroll 16
      for (size_t r = 0; r < Rows; ++r) {
        const Vector value = Isa::broadcast(a[r][k]);
#pragma GCC unroll 4
        for (size_t v = 0; v < Vectors; ++v) {
          sums_[r][v] = Isa::multiply_add(value, weights[v], sums_[r][v]);
        }
      }
    }
#pragma GCC unroll 16
    for (const float*& pointer : a) {
      pointer += Steps;
      // Otherwise g++ keeps one offset for each row and step, and spills them.
      asm("" : "+r"(pointer));
    }
  }

  /// Calls body(sum, row, column, lanes) for each sum.
  template <typename Last, typename Body>
  [[gnu::always_inline]] void for_each_sum(Last last, const Body& body) {
#pragma GCC unroll 16
    for (size_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (size_t v = 0; v + 1 < Vectors; ++v) {
        body(sums_[r][v], r, v * Isa::kLanes, AllLanes<Isa>{});
      }
      body(sums_[r][Vectors - 1], r, kWidth - Isa::kLanes, last);
    }
  }

  template <typename Last>
  [[gnu::always_inline]] void finish(const GemmCall& call, size_t row, Last last) {
    const size_t stride = call.c_stride;
    if (const float* bias = call.finish.bias) {
      for_each_sum(last, [bias](Vector& sum, size_t, size_t column, auto lanes) {
        sum += lanes.load(bias + column);
      });
    }
    if (call.finish.addend != nullptr) {
      const float* addend = call.finish.addend + row * stride;
      for_each_sum(last, [addend, stride](Vector& sum, size_t r, size_t column, auto lanes) {
        sum += lanes.load(addend + r * stride + column);
      });
    }
    if (call.finish.clamps) {
      const Vector min = Isa::broadcast(call.finish.min);
      const Vector max = Isa::broadcast(call.finish.max);
      for_each_sum(last,
                   [&](Vector& sum, size_t, size_t, auto) { sum = Isa::clamp(sum, min, max); });
    }
    float* c = call.c + row * stride;
    for_each_sum(last, [c, stride](Vector& sum, size_t r, size_t column, auto lanes) {
      lanes.store(c + r * stride + column, sum);
    });
  }

  Vector sums_[Rows][Vectors] = {};
};

template <typename Isa, size_t Rows, size_t Vectors>
void run_gemm_tiles(const GemmCall& call, size_t height, size_t row, size_t count,
                    const float* upcoming, size_t pace) {
  if constexpr (Rows > 1) {
    if (height < Rows) {
      run_gemm_tiles<Isa, Rows - 1, Vectors>(call, height, row, count, upcoming, pace);
      return;
    }
  }
  GemmTile<Isa, Rows, Vectors>::run(call, row, count, upcoming, pace);
}

template <typename Isa, size_t Rows, size_t Vectors>
void gemm(const GemmCall& call) {
  if constexpr (Vectors > 1) {
    if (call.columns <= (Vectors - 1) * Isa::kLanes) {
      gemm<Isa, Rows, Vectors - 1>(call);
      return;
    }
  }
  // A tile of few rows waits on the latency of its sums, so the rows are shared out evenly.
  const size_t tiles = (call.rows + Rows - 1) / Rows;
  const size_t height = tiles * Rows - call.rows < tiles ? Rows : (call.rows + tiles - 1) / tiles;
  const size_t tall = call.rows - tiles * (height - 1);

  const size_t rounds = call.depth / kGemmUnroll;
  const float* upcoming = call.b;
  size_t pace = 0;
  if (call.upcoming_count != 0 && rounds != 0) {
    constexpr size_t kMaxPace = Vectors * Isa::kLanes * kGemmUnroll / 2;
    upcoming = call.upcoming;
    pace = (call.upcoming_count + tiles * rounds - 1) / (tiles * rounds);
    pace = pace < kMaxPace ? pace : kMaxPace;
  }
  run_gemm_tiles<Isa, Rows, Vectors>(call, height, 0, tall, upcoming, pace);
  if (tall < tiles) {
    run_gemm_tiles<Isa, Rows, Vectors>(call, height - 1, tall * height, tiles - tall,
                                       upcoming + tall * rounds * pace, pace);
  }
}

template <typename Isa, size_t Rows, size_t Vectors>
constexpr GemmKernel gemm_kernel(const char* name) {
  return {name, Rows, Vectors * Isa::kLanes, gemm<Isa, Rows, Vectors>};
}

}  // namespace tenon::cpu::x86
