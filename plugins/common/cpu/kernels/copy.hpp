// The copies that gather windows of pixels and pack matrices.
#pragma once

#include "lanes.hpp"

namespace tenon::cpu {

/// Copies rows of at least one Piece. The last piece overlaps the one before, which needs no mask.
template <typename Isa, size_t Piece>
void copy_in_pieces(const CopyCall<ElementOf<Isa>> call) {
  const auto move = [](const ElementOf<Isa>* source, ElementOf<Isa>* target) {
    if constexpr (Piece == Isa::kLanes) {
      Isa::store(target, Isa::load(source));
    } else {
      __builtin_memcpy(target, source, Piece * sizeof(*source));
    }
  };
  const size_t last = call.columns - Piece;
  for (size_t row = 0; row < call.rows; ++row) {
    const ElementOf<Isa>* source = call.source + row * call.source_stride;
    ElementOf<Isa>* target = call.target + row * call.target_stride;
    for (size_t column = 0; column < last; column += Piece) {
      move(source + column, target + column);
    }
    move(source + last, target + last);
  }
}

template <typename Isa, size_t Piece = Isa::kLanes>
void copy(const CopyCall<ElementOf<Isa>>& call) {
  if (call.columns >= Piece) {
    copy_in_pieces<Isa, Piece>(call);
  } else if constexpr (Piece > 1) {
    copy<Isa, Piece / 2>(call);
  }
}

template <typename Isa>
void transpose(const CopyCall<ElementOf<Isa>>& given) {
  const CopyCall<ElementOf<Isa>> call = given;
  const size_t block_rows = call.rows / Isa::kTransposedRows * Isa::kTransposedRows;
  const size_t block_columns = call.columns / 4 * 4;
  for (size_t row = 0; row < block_rows; row += Isa::kTransposedRows) {
    for (size_t column = 0; column < block_columns; column += 4) {
      Isa::transpose_block(call.source + row * call.source_stride + column, call.source_stride,
                           call.target + column * call.target_stride + row, call.target_stride);
    }
  }
  for (size_t row = 0; row < call.rows; ++row) {
    for (size_t column = row < block_rows ? block_columns : 0; column < call.columns; ++column) {
      call.target[column * call.target_stride + row] =
          call.source[row * call.source_stride + column];
    }
  }
}

}  // namespace tenon::cpu
