// The integer GEMM's loops. A panel is one group of columns. Each tile of rows meets a whole block
// of panels, which stays in the first cache, so results are written along their rows.
#pragma once

#include "int8/kernels/rows.hpp"
#include "register_finish.hpp"

namespace tenon::cpu::arm {

/// `Isa::Tile<Rows, Vectors>` is one of those in tiles.hpp.
template <typename Isa>
class BlockGemm {
 public:
  static void run(const int8::GemmCall& call) { BlockGemm(call).multiply(); }

 private:
  using Ints = typename Isa::Ints;
  using Finisher = RegisterFinish<Isa>;
  template <size_t Rows, size_t Vectors>
  using Tile = typename Isa::template Tile<Rows, Vectors>;

  static constexpr size_t kRows = Isa::kRows;
  static constexpr size_t kGroup = Isa::kGroup;
  static constexpr size_t kMostPanels = 16;
  static constexpr size_t kBlockBytes = 16 << 10;
  static constexpr size_t kStartVectors = Tile<kRows, 4>::kStartVectors;

  explicit BlockGemm(const int8::GemmCall& call)
      : call_(call),
        column_bytes_(call.segment_count * call.words * int8::kWordBytes),
        pace_(at_most<Isa>(sizeof(Ints) * kGroup * kRows / call.rows, kLineBytes)) {}

  void multiply() {
    const size_t fitting = at_most<Isa>(kBlockBytes / (column_bytes_ * kGroup), kMostPanels);
    const size_t most = (fitting != 0 ? fitting : 1) * kGroup;
    for (column_ = 0; column_ < call_.columns; column_ += columns_) {
      const size_t left = call_.columns - column_;
      columns_ = left < kGroup ? left : at_most<Isa>(left / kGroup * kGroup, most);
      upcoming_ = call_.b + (column_ + columns_) * column_bytes_;
      walk_ = {call_.a, call_.line};
      row_ = 0;
      if (call_.finish != nullptr && Finisher::takes(*call_.finish) && call_.rows >= kRows) {
        if (columns_ >= kGroup) {
          multiply_and_finish<4>();
        } else if (columns_ == kGroup / 2 && call_.finish->is_small) {
          multiply_and_finish<2>();
        }
      }
      multiply_rest<kRows, 4>();
    }
  }

  template <size_t Vectors>
  void multiply_and_finish() {
    const int8::Finish& finish = *call_.finish;
    for (size_t v = 0; v * Isa::kLanes < columns_; ++v) {
      const int32_t* sums = finish.column_sums + column_ + v * Isa::kLanes;
      Tile<kRows, Vectors>::arrange(Finisher::start(sums, finish.x_zero, finish.is_small),
                                    starts_ + v * kStartVectors / 4);
    }
    const Finisher finisher(finish);
    finish.residual != nullptr ? choose_finish<Vectors, true>(finisher, finish.sum_rounding)
                               : choose_finish<Vectors, false>(finisher, finish.rounding);
  }

  /// Sums that are not small are mostly long, so their finish matters less, and has fewer forms.
  template <size_t Vectors, bool HasResidual>
  void choose_finish(const Finisher& finisher, const int8::Rounding& last) {
    if (Vectors == 4 && !call_.finish->is_small) {
      finished_tiles<4, false, HasResidual, false>(finisher);
    } else if (is_bare<Isa>(last)) {
      finished_tiles<Vectors, true, HasResidual, true>(finisher);
    } else {
      finished_tiles<Vectors, true, HasResidual, false>(finisher);
    }
  }

  /// Takes all the whole tiles, and finishes each in registers.
  template <size_t Vectors, bool IsSmall, bool HasResidual, bool IsBare>
  [[gnu::noinline]] void finished_tiles(const Finisher& finisher) {
    Isa::publish(this);
    Isa::publish(&finisher);
    const int8::Finish& finish = *call_.finish;
    auto* const y = static_cast<uint8_t*>(finish.y);
    const uint8_t* const residual = finish.residual;
    const size_t stride = finish.stride;
    const float* const scales_end = finish.scales + column_ + columns_;
    for (; row_ + kRows <= call_.rows; row_ += kRows) {
      const std::byte* a[kRows];
      take_rows(a);
      const std::byte* b = call_.b + column_ * column_bytes_;
      const Ints* starts = starts_;
      const float* scales = finish.scales + column_;
      const float* biases = finish.biases + column_;
      size_t offset = row_ * stride + column_;
      do {
#pragma GCC unroll 8
        for (size_t r = 0; HasResidual && r < kRows; ++r) {
          __builtin_prefetch(residual + offset + r * stride);
        }
        Tile<kRows, Vectors> tile;
        tile.begin(starts);
        accumulate(tile, a, b);
        uint8_t* row = y + offset;
        finisher.template apply<IsSmall, HasResidual, IsBare>(
            tile.sums, scales, biases, HasResidual ? residual + offset : nullptr, stride,
            [&](size_t /*row*/, uint8x16_t levels) TENON_INLINE {
              Vectors == 4 ? vst1q_u8(row, levels) : vst1_u8(row, vget_low_u8(levels));
              row = unforeseen<Isa>(row + stride);
            });
        starts += kStartVectors;
        scales += kGroup;
        biases += kGroup;
        offset += kGroup;
      } while (Vectors == 4 && scales != scales_end);
    }
  }

  /// Takes the rows that are left, in tiles as tall as they allow.
  template <size_t Rows, size_t Vectors>
  void multiply_rest() {
    if constexpr (Rows == kRows && Vectors > 1) {
      if (columns_ <= (Vectors - 1) * Isa::kLanes) {
        multiply_rest<Rows, Vectors - 1>();
        return;
      }
    }
    if (row_ + Rows <= call_.rows) {
      stored_tiles<Rows, Vectors>();
    }
    if constexpr (Rows > 1) {
      multiply_rest<Rows - 1, Vectors>();
    }
  }

  /// Stores each tile's sums, and has finish_tile do the rest.
  template <size_t Rows, size_t Vectors>
  [[gnu::noinline]] void stored_tiles() {
    Isa::publish(this);
    alignas(kLineBytes) int32_t buffer[Rows * kGroup];
    for (; row_ + Rows <= call_.rows; row_ += Rows) {
      const std::byte* a[Rows];
      take_rows(a);
      const std::byte* b = call_.b + column_ * column_bytes_;
      for (size_t done = 0; done < columns_; done += kGroup) {
        Tile<Rows, Vectors> tile;
        tile.clear();
        accumulate(tile, a, b);
        int32_t* sums = call_.finish != nullptr ? buffer : call_.sums + row_ * kGroup;
#pragma GCC unroll 32
        for (size_t i = 0; i < Rows * Vectors; ++i) {
          Isa::store(sums + i / Vectors * kGroup + i % Vectors * Isa::kLanes,
                     tile.sums[i / Vectors][i % Vectors]);
        }
        if (call_.finish != nullptr) {
          finish_tile<Isa, Vectors>(
              *call_.finish, {sums, row_, Rows, column_ + done, at_most<Isa>(columns_, kGroup)});
        }
      }
    }
  }

  template <size_t Rows>
  TENON_INLINE void take_rows(const std::byte* (&a)[Rows]) {
    RowWalk<Isa> walk = walk_;
#pragma GCC unroll 8
    for (const std::byte*& row : a) {
      row = walk.take(call_);
    }
    walk_ = walk;
  }

  /// Leaves `b` at the next panel.
  template <typename Sums, size_t Rows>
  TENON_INLINE void accumulate(Sums& tile, const std::byte* (&a)[Rows], const std::byte*& b) {
    const size_t bytes = call_.words * int8::kWordBytes;
    const size_t pace = pace_;
    const std::byte* upcoming = upcoming_;
    const size_t* segment = call_.segments;
    const size_t* const segments_end = segment + call_.segment_count;
    do {
      size_t offset = *segment;
      const size_t end = offset + bytes;
      for (const size_t whole_end = end - bytes % sizeof(Ints); offset != whole_end;) {
        tile.template advance<sizeof(Ints)>(a, offset, b);
        __builtin_prefetch(upcoming, 0, 2);
        upcoming += pace;
      }
      while (offset != end) {
        tile.template advance<Sums::kLeastBytes>(a, offset, b);
      }
    } while (++segment != segments_end);
    upcoming_ = upcoming;
    tile.settle();
  }

  const int8::GemmCall call_;
  size_t column_bytes_;
  size_t pace_;  ///< Bytes of the next block to fetch in each round of a tile's loop.
  size_t column_ = 0;
  size_t columns_ = 0;  ///< Of this block: whole panels, or one that is narrower.
  size_t row_ = 0;
  RowWalk<Isa> walk_{};
  const std::byte* upcoming_ = nullptr;
  Ints starts_[kMostPanels * kStartVectors];
};

template <typename Isa>
constexpr int8::Gemm block_gemm_kernel(const char* name) {
  return {name, Isa::kRows, Isa::kGroup, 1, BlockGemm<Isa>::run, Isa::kPieceBytes};
}

/// Takes whole cache lines, and leaves the rest to stage_levels.
template <typename Isa>
void stage_lines(const int8::StageCall& given) {
  constexpr size_t kCount = kLineBytes / Isa::kElementBytes;
  int8::StageCall call = given;
  const size_t whole = call.count / kCount * kCount;
  for (size_t row = 0; whole != 0 && row < call.rows; ++row) {
    const uint8_t* from = call.source + row * call.source_stride;
    std::byte* to = call.target + row * call.target_stride;
    for (const uint8_t* end = from + whole; from != end; from += kCount, to += kLineBytes) {
      typename Isa::Ints line[4];
#pragma GCC unroll 4
      for (size_t v = 0; v < 4; ++v) {
        line[v] = load_staged<Isa>(from + v * kCount / 4);
      }
#pragma GCC unroll 4
      for (size_t v = 0; v < 4; ++v) {
        Isa::store(to + v * Isa::kGroup, line[v]);
      }
    }
  }
  if (whole != call.count) {
    call.source += whole;
    call.target += whole * Isa::kElementBytes;
    call.count -= whole;
    stage_levels<Isa>(call);
  }
}

}  // namespace tenon::cpu::arm
