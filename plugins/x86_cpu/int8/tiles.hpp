// The integer GEMM for AMX. Tiles 0 to 3 hold 32 x 32 sums, 4 and 5 rows of A, and 6 and 7 weights.
#pragma once

#include "gemm.hpp"

namespace tenon::cpu::x86 {

/// A strip is 32 rows, those of the gaps included, by a group of columns. One strip is finished
/// while the tiles of the next are still being multiplied.
template <typename Isa>
class TileGemm {
 public:
  static constexpr size_t kTileRows = 16;
  static constexpr size_t kStrip = 2 * kTileRows;
  static constexpr size_t kPanel = 2 * Isa::kLanes;
  static constexpr size_t kMostWords = 16;

  static void run(const int8::GemmCall& call) { TileGemm(call).multiply(); }

 private:
  static constexpr size_t kSumBytes = Isa::kGroup * sizeof(int32_t);

  /// More weights than this pass by the first cache, which then keeps the strip's rows.
  static constexpr size_t kMostCachedBytes = 24 << 10;

  /// The operand of LDTILECFG.
  struct alignas(kLineBytes) Configuration {
    uint8_t palette = 1;
    uint8_t reserved[15] = {};
    uint16_t row_bytes[16] = {};
    uint8_t rows[16] = {};
  };

  /// Rows of a strip that are yet to be finished.
  struct Pending {
    int8::SumTile tile;  ///< Its `rows` counts the gaps' too.
    size_t place;        ///< Of its first row, within a line and the gap after it.
  };

  explicit TileGemm(const int8::GemmCall& call)
      : call_(call),
        span_(call.rows + (call.rows - 1) / call.line * call.gap),
        height_(at_most<Isa>(span_, kTileRows)),
        parts_((call.words + kMostWords - 1) / kMostWords),
        step_words_(call.words / parts_) {}

  void configure() const {
    Configuration configuration;
    for (size_t tile = 0; tile < 8; ++tile) {
      const bool holds_a = tile == 4 || tile == 5;
      configuration.rows[tile] = static_cast<uint8_t>(tile < 6 ? height_ : step_words_);
      configuration.row_bytes[tile] =
          static_cast<uint16_t>((holds_a ? step_words_ : Isa::kLanes) * int8::kWordBytes);
    }
    asm volatile("ldtilecfg %0" ::"m"(configuration) : "memory");
  }

  void multiply() {
    configure();
    const size_t column_bytes = call_.segment_count * call_.words * int8::kWordBytes;
    const size_t strips = (span_ + kStrip - 1) / kStrip;
    streams_ = column_bytes * Isa::kGroup > kMostCachedBytes;
    lines_each_step_ = (step_words_ * kPanel * int8::kWordBytes / kLineBytes + strips - 1) / strips;
    size_t turn = 0;
    for (size_t column = 0; column < call_.columns; column += Isa::kGroup) {
      const size_t columns = at_most<Isa>(call_.columns - column, Isa::kGroup);
      upcoming_ = call_.b + (column + columns) * column_bytes;
      for (size_t row = 0; row < span_; row += kStrip, turn ^= 1) {
        int32_t* sums = buffers_[turn] + kTileRows * Isa::kGroup;
        for (size_t done = 0; done < columns; done += kPanel) {
          multiply_strip(row, call_.b + (column + done) * column_bytes,
                         columns - done > Isa::kLanes, sums + done);
        }
        finish_rows(kStrip);
        if (row == 0) {
          pending_ = {{nullptr, 0, 0, column, columns}, 0};
        }
        pending_.tile.sums = sums;
        pending_.tile.rows = at_most<Isa>(span_ - row, kStrip);
      }
    }
    asm volatile("tilerelease");
    finish_rows(kStrip);
  }

  void multiply_strip(size_t row, const std::byte* b, bool is_wide, int32_t* sums) {
    const bool is_tall = span_ - row > kTileRows;
    if (is_tall) {
      is_wide ? multiply_tiles<true, true>(row, b, sums)
              : multiply_tiles<true, false>(row, b, sums);
    } else {
      is_wide ? multiply_tiles<false, true>(row, b, sums)
              : multiply_tiles<false, false>(row, b, sums);
    }
  }

  template <bool IsTall, bool IsWide>
  void multiply_tiles(size_t row, const std::byte* b, int32_t* sums) {
    constexpr size_t kWeightBytes = (IsWide ? 2 : 1) * Isa::kLanes * int8::kWordBytes;
    // A tile that would pass the last row moves back, and repeats some of the rows before it.
    const size_t upper = at_most<Isa>(row, span_ - height_);
    const size_t lower = at_most<Isa>(row + kTileRows, span_ - height_);
    const size_t stride = call_.a_stride;
    const size_t step_words = step_words_;
    asm volatile("tilezero %tmm0\n tilezero %tmm1\n tilezero %tmm2\n tilezero %tmm3");
    for (size_t segment = 0; segment < call_.segment_count; ++segment) {
      const std::byte* a = call_.a + call_.segments[segment];
      for (size_t part = 0; part < parts_; ++part) {
        load<4>(a + upper * stride, stride);
        load_weights<6>(b, kWeightBytes);
        accumulate<0, 4, 6>();
        if constexpr (IsWide) {
          load_weights<7>(b + kWeightBytes / 2, kWeightBytes);
          accumulate<1, 4, 7>();
        }
        if constexpr (IsTall) {
          load<5>(a + lower * stride, stride);
          accumulate<2, 5, 6>();
        }
        if constexpr (IsTall && IsWide) {
          accumulate<3, 5, 7>();
        }
        a += step_words * int8::kWordBytes;
        b += step_words * kWeightBytes;
        prefetch();
      }
    }
    finish_rows(kTileRows);
    int32_t* upper_sums = sums - (row - upper) * Isa::kGroup;
    store<0>(upper_sums);
    if constexpr (IsWide) {
      store<1>(upper_sums + Isa::kLanes);
    }
    if constexpr (IsTall) {
      int32_t* lower_sums = sums + (lower - row) * Isa::kGroup;
      store<2>(lower_sums);
      if constexpr (IsWide) {
        store<3>(lower_sums + Isa::kLanes);
      }
    }
  }

  TENON_INLINE void prefetch() {
    const std::byte* next = upcoming_;
    for (size_t left = lines_each_step_; left != 0; --left, next += kLineBytes) {
      __builtin_prefetch(next, 0, 2);
    }
    upcoming_ = next;
  }

  void finish_rows(size_t count) {
    int8::SumTile& tile = pending_.tile;
    for (count = at_most<Isa>(count, tile.rows); count != 0;) {
      const bool is_gap = pending_.place >= call_.line;
      const size_t end = call_.line + (is_gap ? call_.gap : 0);
      const size_t rows = at_most<Isa>(count, end - pending_.place);
      if (!is_gap) {
        finish_tile<Isa>(*call_.finish, {tile.sums, tile.row, rows, tile.column, tile.columns});
        tile.row += rows;
      }
      pending_.place = pending_.place + rows == call_.line + call_.gap ? 0 : pending_.place + rows;
      tile.sums += rows * Isa::kGroup;
      tile.rows -= rows;
      count -= rows;
    }
  }

  // The intrinsics of g++ 12 do not tell the compiler that they touch memory.
  template <int Tile>
  TENON_INLINE static void load(const std::byte* from, size_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(Tile) : "memory");
  }

  template <int Tile>
  TENON_INLINE void load_weights(const std::byte* from, size_t stride) const {
    if (streams_) {
      asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(Tile)
                   : "memory");
    } else {
      load<Tile>(from, stride);
    }
  }

  template <int Tile>
  TENON_INLINE static void store(int32_t* to) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(kSumBytes), "i"(Tile) : "memory");
  }

  template <int Sums, int Levels, int Weights>
  TENON_INLINE static void accumulate() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(Sums), "i"(Levels), "i"(Weights));
  }

  /// Each has room before its strip for a tile that has moved back.
  alignas(kLineBytes) int32_t buffers_[2][(kTileRows + kStrip) * Isa::kGroup];
  const int8::GemmCall& call_;
  size_t span_;
  size_t height_;
  size_t parts_;
  size_t step_words_;
  bool streams_ = false;
  size_t lines_each_step_ = 0;
  const std::byte* upcoming_ = nullptr;
  Pending pending_{};
};

}  // namespace tenon::cpu::x86
