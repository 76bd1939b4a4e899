// The GEMM microkernel. It reads the rows of A where they are, so activations are never packed.
#pragma once

#include "lanes.hpp"
#include "long_sums.hpp"

namespace tenon::cpu {

template <typename Isa>
inline constexpr size_t kLineOf = 64 / sizeof(ElementOf<Isa>);

/// The next panel's weights, of which `pace` elements are fetched in each Isa::kGemmUnroll steps of
/// depth.
template <typename Isa>
struct Upcoming {
  const ElementOf<Isa>* next;
  size_t pace;
};

/// Rows x Vectors sums. Every loop over them is unrolled, which keeps them in registers.
template <typename Isa, size_t Rows, size_t Vectors>
class GemmTile {
 public:
  using T = ElementOf<Isa>;
  using Vector = typename Isa::Vector;
  static constexpr size_t kWidth = Vectors * Isa::kLanes;

  /// Computes `count` tiles from `row` on. `last` moves the last vector of a row. With a depth
  /// of 16, even a loop over one segment costs 5%, so the usual call goes without.
  template <bool MayHaveSegments, typename Last>
  [[gnu::noinline]] static void run(const GemmCall<T>& call, size_t row, size_t count,
                                    Upcoming<Isa>& upcoming, Last last) {
    const T* a = call.a + row * call.a_stride;
    size_t offset = row * call.c_stride;
    const T* const results = call.finish.addend != nullptr ? call.finish.addend : call.c;
    for (; count != 0; --count) {
      GemmTile tile;
      tile.start(call.finish.bias, last);
      // A panel's results are too far apart for the hardware to foresee.
      tile.for_each_sum(results + offset, call.c_stride, last,
                        [](Vector&, const T* place, size_t v, auto) TENON_INLINE {
                          if (v * Isa::kLanes % kLineOf<Isa> == 0) {
                            __builtin_prefetch(place);
                          }
                        });
      Vector set_aside[Rows * Vectors];
      LongSums<Isa, Rows * Vectors> totals(set_aside);
      const auto add_segment = [&](GemmSegment segment) TENON_INLINE {
        totals.add(tile.sums_, call.depth, [&](size_t k, size_t depth) TENON_INLINE {
          tile.accumulate(a + segment.a_offset + k, call.a_stride,
                          call.b + (segment.b_row + k) * kWidth, depth, upcoming);
        });
      };
      if constexpr (MayHaveSegments) {
        const size_t runs = call.segments != nullptr ? call.segment_count : 1;
        for (size_t i = 0; i < runs; ++i) {
          add_segment(call.segments != nullptr ? call.segments[i] : GemmSegment{});
        }
      } else {
        add_segment({});
      }
      totals.gather(tile.sums_);
      a += Rows * call.a_stride;
      tile.finish(call, offset, last);
      offset += Rows * call.c_stride;
    }
  }

 private:
  /// Calls body(sum, place, vector, lanes) for each sum, with its place in a matrix.
  template <typename Pointer, typename Last, typename Body>
  TENON_INLINE void for_each_sum(Pointer matrix, size_t stride, Last last, const Body& body) {
#pragma GCC unroll 16
    for (size_t r = 0; r < Rows; ++r, matrix = unforeseen<Isa>(matrix + stride)) {
#pragma GCC unroll 4
      for (size_t v = 0; v + 1 < Vectors; ++v) {
        body(sums_[r * Vectors + v], matrix + v * Isa::kLanes, v, AllLanes<Isa>{});
      }
      body(sums_[r * Vectors + Vectors - 1], matrix + kWidth - Isa::kLanes, Vectors - 1, last);
    }
  }

  template <typename Last>
  TENON_INLINE void start(const T* bias, Last last) {
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v) {
      Vector first = Isa::broadcast(0);
      if (bias != nullptr) {
        first =
            v + 1 < Vectors ? Isa::load(bias + v * Isa::kLanes) : last.load(bias + v * Isa::kLanes);
      }
#pragma GCC unroll 16
      for (size_t r = 0; r < Rows; ++r) {
        sums_[r * Vectors + v] = first;
      }
    }
  }

  TENON_INLINE void accumulate(const T* row, size_t stride, const T* b, size_t depth,
                               Upcoming<Isa>& upcoming) {
    const T* a[Rows];
#pragma GCC unroll 16
    for (const T*& pointer : a) {
      pointer = row;
      row = unforeseen<Isa>(row + stride);
    }
    const T* next = upcoming.next;
    for (size_t left = depth / Isa::kGemmUnroll; left != 0; --left) {
#pragma GCC unroll 8
      for (size_t offset = 0; offset < kWidth * Isa::kGemmUnroll / 2; offset += kLineOf<Isa>) {
        __builtin_prefetch(next + offset, 0, 2);
      }
      next += upcoming.pace;
      if constexpr (Isa::kMultipliesByLanes) {
        advance_by_lanes(a, b);
      } else {
        advance<Isa::kGemmUnroll>(a, b);
      }
    }
    upcoming.next = next;
#pragma GCC unroll 1
    for (size_t left = depth % Isa::kGemmUnroll; left != 0; --left) {
      advance<1>(a, b);
    }
  }

  template <size_t Steps>
  TENON_INLINE void advance(const T* (&a)[Rows], const T*& b) {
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
          Isa::accumulate(sums_[r * Vectors + v], value, weights[v]);
        }
      }
    }
#pragma GCC unroll 16
    for (const T*& pointer : a) {
      pointer = unforeseen<Isa>(pointer + Steps);
    }
  }

  /// Takes a vector of steps from each row. That leaves two registers for weights, of which one is
  /// loaded while the other is used.
  TENON_INLINE void advance_by_lanes(const T* (&a)[Rows], const T*& b) {
    constexpr size_t kLoads = Isa::kLanes * Vectors;
    Vector weights = Isa::load_in_order(b);
    Vector values[Rows];
#pragma GCC unroll 16
    for (size_t r = 0; r < Rows; ++r) {
      values[r] = Isa::load_and_advance(a[r]);
    }
    for_each_constant<kLoads>([&](auto load) TENON_INLINE {
      constexpr size_t kLoad = decltype(load)::kValue;
      const Vector current = weights;
      if constexpr (kLoad + 1 < kLoads) {
        weights = Isa::load_in_order(b + (kLoad + 1) * Isa::kLanes);
      }
#pragma GCC unroll 16
      for (size_t r = 0; r < Rows; ++r) {
        Isa::template accumulate_lane<kLoad / Vectors>(sums_[r * Vectors + kLoad % Vectors],
                                                       current, values[r]);
      }
    });
    b = unforeseen<Isa>(b + kLoads * Isa::kLanes);
  }

  template <typename Last>
  TENON_INLINE void finish(const GemmCall<T>& call, size_t offset, Last last) {
    if (call.finish.addend != nullptr) {
      for_each_sum(call.finish.addend + offset, call.c_stride, last,
                   [](Vector& sum, const T* place, size_t, auto lanes)
                       TENON_INLINE { sum += lanes.load(place); });
    }
    const auto store = [&](const auto& clamp) TENON_INLINE {
      for_each_sum(call.c + offset, call.c_stride, last,
                   [&](Vector& sum, T* place, size_t, auto lanes)
                       TENON_INLINE { lanes.store(place, clamp(sum)); });
    };
    if (!call.finish.clamps) {
      store([](Vector sum) TENON_INLINE { return sum; });
      return;
    }
    const Vector min = Isa::broadcast(call.finish.min);
    const Vector max = Isa::broadcast(call.finish.max);
    store([&](Vector sum) TENON_INLINE { return Isa::clamp(sum, min, max); });
  }

  Vector sums_[Rows * Vectors];
};

template <typename Isa, size_t Rows, size_t Vectors>
void gemm(const GemmCall<ElementOf<Isa>>& call) {
  constexpr size_t kWidth = Vectors * Isa::kLanes;
  if constexpr (Vectors > 1) {
    if (call.columns <= kWidth - Isa::kLanes) {
      gemm<Isa, Rows, Vectors - 1>(call);
      return;
    }
  }
  const EvenTiles tiles = even_tiles<Isa, Rows>(call.rows);
  const size_t rounds = call.depth / Isa::kGemmUnroll * (tiles.tall + tiles.short_count);
  Upcoming<Isa> upcoming{call.b, 0};
  if (call.upcoming_count != 0 && rounds != 0) {
    constexpr size_t kMaxPace = kWidth * Isa::kGemmUnroll / 2;
    const size_t pace = (call.upcoming_count + rounds - 1) / rounds;
    upcoming = {call.upcoming, pace < kMaxPace ? pace : kMaxPace};
  }
  for_each_run<Isa, Rows>(tiles, [&](auto height, size_t row, size_t count) {
    using Tile = GemmTile<Isa, decltype(height)::kValue, Vectors>;
    if (call.columns != kWidth) {
      const FirstLanes<Isa> last(call.columns % Isa::kLanes);
      Tile::template run<true>(call, row, count, upcoming, last);
    } else if (call.segments != nullptr) {
      Tile::template run<true>(call, row, count, upcoming, AllLanes<Isa>{});
    } else {
      Tile::template run<false>(call, row, count, upcoming, AllLanes<Isa>{});
    }
  });
}

template <typename Isa, size_t Vectors>
void gemm_row(const GemmCall<ElementOf<Isa>>& call, size_t panel_stride) {
  using Vector = typename Isa::Vector;
  constexpr size_t kSums = kRowPanels * Vectors;
  Vector sums[kSums];
#pragma GCC unroll 16
  for (size_t i = 0; i < kSums; ++i) {
    sums[i] = load_bias<Isa>(call.finish, i * Isa::kLanes, AllLanes<Isa>{});
  }
  const auto add_step = [&](size_t k) TENON_INLINE {
    const Vector value = Isa::broadcast(call.a[k]);
    const ElementOf<Isa>* b = call.b + k * Vectors * Isa::kLanes;
#pragma GCC unroll 16
    for (size_t i = 0; i < kSums; ++i) {
      const ElementOf<Isa>* weights = b + i / Vectors * panel_stride + i % Vectors * Isa::kLanes;
      sums[i] = Isa::multiply_add(value, Isa::load(weights), sums[i]);
    }
  };
  Vector set_aside[kSums];
  LongSums<Isa, kSums> totals(set_aside);
  totals.add(sums, call.depth, [&](size_t first, size_t count) TENON_INLINE {
    for (size_t k = first; k < first + count; ++k) {
      add_step(k);
    }
  });
  totals.gather(sums);
  Finisher<Isa>(call.finish).store_all(call.c, 0, Isa::kLanes, sums, AllLanes<Isa>{});
}

template <typename Isa, size_t Rows, size_t Vectors>
constexpr GemmKernel<ElementOf<Isa>> gemm_kernel(const char* name) {
  return {name, Rows, Vectors * Isa::kLanes, gemm<Isa, Rows, Vectors>, gemm_row<Isa, Vectors>};
}

}  // namespace tenon::cpu
