// The integer GEMM for vector registers. `Isa::accumulate` multiplies words and adds them to sums.
#pragma once

#include "int8/kernels/finish.hpp"
#include "int8/kernels/rows.hpp"

namespace tenon::cpu::x86 {

/// The next group's weights, of which `pace` bytes are fetched in each round of a tile's loop.
struct UpcomingWords {
  const std::byte* next;
  size_t pace;
};

template <typename Isa, size_t Rows, size_t Vectors>
class WordTile {
 public:
  using Ints = typename Isa::Ints;
  static constexpr size_t kUnroll = 4;
  static constexpr size_t kStepBytes = Vectors * sizeof(Ints);

  /// Computes `count` tiles, and stores their sums in rows that are a group long.
  [[gnu::noinline]] static void run(const int8::GemmCall& call, size_t column, RowWalk<Isa>& rows,
                                    size_t count, UpcomingWords& upcoming, int32_t* sums) {
    const std::byte* panel = call.b + column * call.segment_count * call.words * int8::kWordBytes;
    for (; count != 0; --count) {
      WordTile tile;
      const std::byte* a[Rows];
#pragma GCC unroll 16
      for (size_t r = 0; r < Rows; ++r) {
        a[r] = rows.take(call);
#pragma GCC unroll 4
        for (Ints& sum : tile.sums_[r]) {
          sum = Ints{};
        }
      }
      const std::byte* b = panel;
      for (size_t segment = 0; segment < call.segment_count; ++segment) {
        tile.accumulate(a, call.segments[segment], call.words, b, upcoming);
      }
      if constexpr (requires { Isa::kAddsPairs; }) {
        if (call.corrections.starts != nullptr) {
          tile.correct(call, a, call.corrections.starts + column / Isa::kLanes);
        }
      }
#pragma GCC unroll 16
      for (size_t r = 0; r < Rows; ++r, sums += Isa::kGroup) {
#pragma GCC unroll 4
        for (size_t v = 0; v < Vectors; ++v) {
          Isa::store(sums + v * Isa::kLanes, tile.sums_[r][v]);
        }
      }
    }
  }

 private:
  TENON_INLINE void accumulate(const std::byte* (&a)[Rows], size_t offset, size_t words,
                               const std::byte*& b, UpcomingWords& upcoming) {
    const std::byte* next = upcoming.next;
    for (size_t left = words / kUnroll; left != 0; --left) {
#pragma GCC unroll 8
      for (size_t line = 0; line < kStepBytes * kUnroll / 2; line += kLineBytes) {
        __builtin_prefetch(next + line, 0, 2);
      }
      next += upcoming.pace;
      advance<kUnroll>(a, offset, b);
    }
    upcoming.next = next;
#pragma GCC unroll 1
    for (size_t left = words % kUnroll; left != 0; --left) {
      advance<1>(a, offset, b);
    }
  }

  template <size_t Steps>
  TENON_INLINE void advance(const std::byte* (&a)[Rows], size_t& offset, const std::byte*& b) {
#pragma GCC unroll 4
    for (size_t k = 0; k < Steps; ++k, b += kStepBytes) {
      Ints weights[Vectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < Vectors; ++v) {
        weights[v] = Isa::in_register(Isa::load(b + v * sizeof(Ints)));
      }
#pragma GCC unroll 16
      for (size_t r = 0; r < Rows; ++r) {
        int32_t word = 0;
        __builtin_memcpy(&word, a[r] + offset + k * int8::kWordBytes, sizeof word);
        const Ints levels = Isa::broadcast(word);
#pragma GCC unroll 4
        for (size_t v = 0; v < Vectors; ++v) {
          Isa::accumulate(sums_[r][v], levels, weights[v]);
        }
      }
    }
    offset += Steps * int8::kWordBytes;
    asm("" : "+r"(offset));  // Or g++ keeps a pointer for each row and segment, and spills them.
  }

  TENON_INLINE void correct(const int8::GemmCall& call, const std::byte* (&a)[Rows],
                            const uint32_t* starts) {
#pragma GCC unroll 4
    for (size_t v = 0; v < Vectors; ++v) {
      for (size_t i = starts[v]; i < starts[v + 1]; ++i) {
        const int8::Window window = call.corrections.windows[i];
        const size_t offset = call.segments[window.segment] + window.offset;
        const std::byte* vectors = call.corrections.vectors + 2 * i * sizeof(Ints);
        const Ints picks = Isa::in_register(Isa::load(vectors));
        const Ints weights = Isa::in_register(Isa::load(vectors + sizeof(Ints)));
#pragma GCC unroll 16
        for (size_t r = 0; r < Rows; ++r) {
          Isa::accumulate_halves(sums_[r][v], Isa::pick(a[r] + offset, picks), weights);
        }
      }
    }
  }

  Ints sums_[Rows][Vectors];
};

/// `rows` rows by one panel of `columns`.
template <typename Isa, size_t Rows, size_t Vectors>
void multiply_panel(const int8::GemmCall& call, size_t column, size_t columns, RowWalk<Isa>& walk,
                    size_t rows, UpcomingWords& upcoming, int32_t* sums) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * Isa::kLanes) {
      multiply_panel<Isa, Rows, Vectors - 1>(call, column, columns, walk, rows, upcoming, sums);
      return;
    }
  }
  for_each_run<Isa, Rows>(even_tiles<Isa, Rows>(rows), [&](auto height, size_t row, size_t count) {
    WordTile<Isa, decltype(height)::kValue, Vectors>::run(call, column, walk, count, upcoming,
                                                          sums + row * Isa::kGroup);
  });
}

template <typename Isa, size_t Rows, size_t Vectors>
void word_gemm(const int8::GemmCall& call) {
  constexpr size_t kPanel = Vectors * Isa::kLanes;
  constexpr size_t kStrip = 8 * Rows;
  constexpr size_t kUnroll = WordTile<Isa, Rows, Vectors>::kUnroll;
  alignas(kLineBytes) int32_t buffer[(kStrip + Rows) * Isa::kGroup];
  const size_t column_bytes = call.segment_count * call.words * int8::kWordBytes;
  const size_t tiles = (call.rows + Rows - 1) / Rows;
  const size_t pace = kPanel * int8::kWordBytes * kUnroll / (tiles < 2 ? 2 : tiles);

  for (size_t column = 0; column < call.columns; column += Isa::kGroup) {
    const size_t columns = at_most<Isa>(call.columns - column, Isa::kGroup);
    UpcomingWords upcoming{call.b + (column + columns) * column_bytes, pace};
    RowWalk<Isa> strip{call.a, call.line};
    for (size_t row = 0; row < call.rows;) {
      const size_t rows = call.rows - row <= kStrip + Rows ? call.rows - row : kStrip;
      int32_t* sums = call.finish != nullptr ? buffer : call.sums + row * Isa::kGroup;
      const RowWalk<Isa> first = strip;
      for (size_t done = 0; done < columns; done += kPanel) {
        strip = first;
        multiply_panel<Isa, Rows, Vectors>(call, column + done, columns - done, strip, rows,
                                           upcoming, sums + done);
      }
      if (call.finish != nullptr) {
        finish_tile<Isa>(*call.finish, {sums, row, rows, column, columns});
      }
      row += rows;
    }
  }
}

template <typename Isa, size_t Rows, size_t Vectors>
constexpr int8::Gemm word_gemm_kernel(const char* name) {
  return {name, Rows, Vectors * Isa::kLanes, 1, word_gemm<Isa, Rows, Vectors>};
}

}  // namespace tenon::cpu::x86
