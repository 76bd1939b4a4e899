// Ways through dense row-major tensors.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "kernel.hpp"

namespace tenon::reference {

using Extents = std::vector<int64_t>;

Extents to_extents(std::span<const int64_t> list);

/// In elements. An axis of extent 1 has stride 0, so these strides also broadcast.
Extents strides_of(std::span<const int64_t> shape);

/// The position that an index from data names on an axis. Throws if it is out of range.
int64_t checked_index(int64_t index, int64_t extent);

/// A tensor seen as the lines that run along one of its axes.
struct Lines {
  Lines(const Value& value, int64_t axis);

  /// The offset of a line's first element.
  int64_t start(int64_t line) const { return line / stride * stride * length + line % stride; }

  int64_t length;
  int64_t stride;
  int64_t count;
};

/// Visits a shape's positions in row-major order, a run at a time, together with the places that
/// they have in up to three other tensors, each given by its strides.
class Walk {
 public:
  static constexpr int64_t kLongestRun = 256;
  using Places = std::array<int64_t, 3>;

  /// Element i of a run is at position + i, and at offsets[k] + i * strides[k] in tensor k.
  struct Run {
    int64_t position;
    int64_t count;
    Places offsets;
    Places strides;
  };

  /// Room for the elements of a run.
  template <typename W>
  using Buffer = std::array<W, kLongestRun>;

  Walk(std::span<const int64_t> shape, const std::vector<Extents>& strides);

  /// The run that begins at `position` and stops short of `end`.
  Run run_at(int64_t position, int64_t end) const;

  template <typename Body>
  void in_order(const Body& body) const {
    visit(0, count_, body);
  }

  template <typename Body>
  void in_parallel(const Call& call, const Body& body) const {
    constexpr int64_t kPiece = 64 * kLongestRun;
    call.parallel_for((count_ + kPiece - 1) / kPiece, kPiece, [&](int64_t piece, uint32_t) {
      visit(piece * kPiece, std::min((piece + 1) * kPiece, count_), body);
    });
  }

 private:
  struct Axis {
    int64_t extent;
    Places strides;
  };

  template <typename Body>
  void visit(int64_t position, int64_t end, const Body& body) const {
    while (position < end) {
      const Run run = run_at(position, end);
      body(run);
      position += run.count;
    }
  }

  std::vector<Axis> axes_;  ///< Innermost first, with neighbours merged where possible.
  int64_t count_;
};

/// The elements of tensor `k` along a run.
template <typename W>
Walk::Buffer<W> read_run(const Reader<W>& tensor, const Walk::Run& run, size_t k) {
  Walk::Buffer<W> values;
  tensor.read(run.offsets[k], run.strides[k], run.count, values.data());
  return values;
}

/// A walk over a node's output, in which tensor k is its input k, broadcast.
Walk broadcast_walk(const Node& node);

/// In a table for `remap`: a position that has no source.
constexpr int64_t kNoSource = -1;

/// Copies input 0 to the output, with each coordinate c on axis a read from `sources[a][c]`. Where
/// one has no source, `fill` (as bits) is written.
void remap(const Call& call, const std::vector<Extents>& sources, const Extents& strides,
           uint64_t fill);

}  // namespace tenon::reference
