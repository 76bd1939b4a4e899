// The sums that the GEMM keeps in registers, for each way to multiply. A tile is begun or cleared,
// advances along its rows by a vector or by kLeastBytes, and is settled; `sums` is then in order.
#pragma once

#include "int8/microkernels.hpp"
#include "registers.hpp"

namespace tenon::cpu::arm {

/// What tiles whose sums are always in order share.
template <typename Isa, size_t Rows, size_t Vectors>
struct OrderedTile {
  using Ints = typename Isa::Ints;
  static constexpr size_t kLeastBytes = int8::kWordBytes;
  static constexpr size_t kStartVectors = 4;  ///< For a panel.

  /// Stores what a vector of columns begins at, as `begin` reads it.
  TENON_INLINE static void arrange(Ints start, Ints* starts) { *starts = start; }

  TENON_INLINE void begin(const Ints* starts) {
#pragma GCC unroll 8
    for (auto& row : sums) {
      Isa::load_all(starts, row);
    }
  }

  TENON_INLINE void clear() {
#pragma GCC unroll 32
    for (size_t i = 0; i < Rows * Vectors; ++i) {
      sums[i / Vectors][i % Vectors] = Ints{};
    }
  }

  TENON_INLINE void settle() {}

  template <size_t Bytes>
  TENON_INLINE static void load_rows(const std::byte* (&a)[Rows], size_t offset,
                                     Ints (&levels)[Rows]) {
#pragma GCC unroll 8
    for (size_t r = 0; r < Rows; ++r) {
      levels[r] = Isa::template load_run<Bytes>(a[r], offset);
    }
  }

  Ints sums[Rows][Vectors];
};

/// `Isa::multiply<Word, Index>` takes a vector of one word's weights, and that word of a row. Two
/// vectors of weights are loaded while the other two are in use.
template <typename Isa, size_t Rows, size_t Vectors>
struct LaneTile : OrderedTile<Isa, Rows, Vectors> {
  using Ints = typename Isa::Ints;

  template <size_t Bytes>
  TENON_INLINE void advance(const std::byte* (&a)[Rows], size_t& offset, const std::byte*& b) {
    constexpr size_t kCount = Bytes / int8::kWordBytes * Vectors;
    Ints levels[Rows];
    Ints weights[4];
    Isa::template load_two<0, kCount>(b, weights);
    this->template load_rows<Bytes>(a, offset, levels);
    for_each_constant<kCount>([&](auto index) TENON_INLINE {
      constexpr size_t kIndex = decltype(index)::kValue;
      if constexpr (kIndex % 2 == 0 && kIndex + 2 < kCount) {
        Isa::template load_two<kIndex + 2, kCount>(b, weights);
      }
#pragma GCC unroll 8
      for (size_t r = 0; r < Rows; ++r) {
        Isa::template multiply<kIndex / Vectors, kIndex % Vectors>(this->sums[r], levels[r],
                                                                   weights[kIndex % 4]);
      }
    });
    offset += Bytes;
    b += kCount * sizeof(Ints);
  }
};

/// Adds two products of int8 in int16, which takes three instructions for four vectors of products
/// where int16 factors take four, and one of the three is not a multiplication.
template <typename Isa, size_t Rows, size_t Vectors>
struct PairTile : OrderedTile<Isa, Rows, Vectors> {
  using Ints = typename Isa::Ints;

  template <size_t Bytes>
  TENON_INLINE void advance(const std::byte* (&a)[Rows], size_t& offset, const std::byte*& b) {
    constexpr size_t kSteps = Bytes / int8::kWordBytes * Rows;
    Ints levels[Rows];
    Ints weights[Vectors];
    this->template load_rows<Bytes>(a, offset, levels);
    Isa::load_all(b, weights);
    Ints first = repeat<0>(levels[0]);
    Ints second = repeat<1>(levels[0]);
    // A step is one word of one row. The next step's operands are made while its products mature.
    for_each_constant<kSteps>([&](auto step) TENON_INLINE {
      constexpr size_t kNext = decltype(step)::kValue + 1;
      Ints pairs[Vectors];
      multiply(pairs, first, weights);
      if constexpr (kNext < kSteps) {
        first = repeat<kNext / Rows * 2>(levels[kNext % Rows]);
      }
      multiply_add(pairs, second, weights);
      if constexpr (kNext < kSteps) {
        second = repeat<kNext / Rows * 2 + 1>(levels[kNext % Rows]);
      }
      if constexpr (kNext % Rows == 0) {
        b += sizeof weights;
        if constexpr (kNext < kSteps) {
          Isa::load_all(b, weights);
        }
      }
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) {
        asm volatile("sadalp %0.4s, %1.8h"
                     : "+w"(this->sums[(kNext - 1) % Rows][v])
                     : "w"(pairs[v]));
      }
    });
    offset += Bytes;
  }

  template <size_t Piece>
  TENON_INLINE static Ints repeat(Ints levels) {
    Ints pieces;
    asm volatile("dup %0.8h, %1.h[%c2]" : "=w"(pieces) : "w"(levels), "i"(Piece));
    return pieces;
  }

  // Each half of a vector of weights is one piece of four columns. A word's first pieces take
  // `Vectors` halves, and its second pieces the rest.

  TENON_INLINE static void multiply(Ints (&pairs)[Vectors], Ints levels,
                                    const Ints (&weights)[Vectors]) {
#pragma GCC unroll 4
    for (size_t half = 0; half < Vectors; ++half) {
      if (half % 2 == 0) {  // NOLINT(bugprone-branch-clone): the instructions differ.
        asm volatile("smull %0.8h, %1.8b, %2.8b"
                     : "=w"(pairs[half])
                     : "w"(levels), "w"(weights[half / 2]));
      } else {
        asm volatile("smull2 %0.8h, %1.16b, %2.16b"
                     : "=w"(pairs[half])
                     : "w"(levels), "w"(weights[half / 2]));
      }
    }
  }

  TENON_INLINE static void multiply_add(Ints (&pairs)[Vectors], Ints levels,
                                        const Ints (&weights)[Vectors]) {
#pragma GCC unroll 4
    for (size_t half = Vectors; half < 2 * Vectors; ++half) {
      Ints& pair = pairs[half - Vectors];
      if (half % 2 == 0) {  // NOLINT(bugprone-branch-clone): the instructions differ.
        asm volatile("smlal %0.8h, %1.8b, %2.8b"
                     : "+w"(pair)
                     : "w"(levels), "w"(weights[half / 2]));
      } else {
        asm volatile("smlal2 %0.8h, %1.16b, %2.16b"
                     : "+w"(pair)
                     : "w"(levels), "w"(weights[half / 2]));
      }
    }
  }
};

/// `Isa::multiply_blocks` takes 8 levels of two rows and a piece of two columns, and adds to a
/// block of 2 x 2 sums. An odd last row is its own partner.
template <typename Isa, size_t Rows, size_t Vectors>
struct BlockTile {
  using Ints = typename Isa::Ints;
  static constexpr size_t kLeastBytes = 8;
  static constexpr size_t kStartVectors = 8;
  static constexpr size_t kPairs = (Rows + 1) / 2;

  TENON_INLINE static Ints lows(Ints a, Ints b) {
    return Ints(vzip1q_s64(int64x2_t(a), int64x2_t(b)));
  }
  TENON_INLINE static Ints highs(Ints a, Ints b) {
    return Ints(vzip2q_s64(int64x2_t(a), int64x2_t(b)));
  }

  TENON_INLINE static void arrange(Ints start, Ints* starts) {
    starts[0] = lows(start, start);
    starts[1] = highs(start, start);
  }

  TENON_INLINE void begin(const Ints* starts) { blocks.begin(starts); }
  TENON_INLINE void clear() { blocks.clear(); }

  template <size_t Bytes>
  TENON_INLINE void advance(const std::byte* (&a)[Rows], size_t& offset, const std::byte*& b) {
    constexpr size_t kPieces = Bytes / kLeastBytes;
    Ints levels[2][kPairs];
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairs; ++pair) {
      const Ints upper = Isa::template load_run<Bytes>(a[2 * pair], offset);
      const Ints lower =
          2 * pair + 1 < Rows ? Isa::template load_run<Bytes>(a[2 * pair + 1], offset) : upper;
      levels[0][pair] = lows(upper, lower);
      levels[1][pair] = highs(upper, lower);
    }
    for_each_constant<kPieces * Vectors>([&](auto index) TENON_INLINE {
      constexpr size_t kIndex = decltype(index)::kValue;
      Ints weights[2];
      Isa::template load_all<2 * kIndex>(b, weights);
#pragma GCC unroll 8
      for (size_t i = 0; i < 2 * kPairs; ++i) {
        Isa::multiply_blocks(blocks.sums[i % kPairs][kIndex % Vectors * 2 + i / kPairs],
                             levels[kIndex / Vectors][i % kPairs], weights[i / kPairs]);
      }
    });
    offset += Bytes;
    b += Bytes * Vectors * Isa::kLanes;
  }

  TENON_INLINE void settle() {
#pragma GCC unroll 32
    for (size_t i = 0; i < kPairs * Vectors; ++i) {
      const size_t pair = i / Vectors;
      const size_t v = i % Vectors;
      const Ints left = blocks.sums[pair][2 * v];
      const Ints right = blocks.sums[pair][2 * v + 1];
      sums[2 * pair][v] = lows(left, right);
      if (2 * pair + 1 < Rows) {
        sums[2 * pair + 1][v] = highs(left, right);
      }
    }
  }

  OrderedTile<Isa, kPairs, 2 * Vectors> blocks;
  Ints sums[Rows][Vectors];
};

}  // namespace tenon::cpu::arm
