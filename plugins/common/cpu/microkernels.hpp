// The contracts of the float microkernels: all that the operator layer knows of an instruction
// set. Files compiled with that set's flags include this header, so it holds plain data only: the
// linker could hand an inline function that was compiled there to a caller on a CPU without it.
//
// Strides count elements. No pointer need be aligned, and no kernel reads or writes outside the
// elements that it is given.
#pragma once

#include <cstddef>

#include "element.hpp"

namespace tenon::cpu {

/// What a kernel does to a sum while it is in a register: clamp(sum + bias + addend). NaN stays.
template <typename T>
struct Finish {
  const T* bias = nullptr;    ///< One for each column or channel; may be null.
  const T* addend = nullptr;  ///< Laid out as the result, which it may be; may be null.
  bool clamps = false;
  float min = 0;
  float max = 0;
};

/// Where a run of `depth` steps begins: in each row of a, and among the rows of b.
struct GemmSegment {
  size_t a_offset;
  size_t b_row;
};

/// c = finish(a b), for any number of rows and one panel of columns.
template <typename T>
struct GemmCall {
  const T* a;
  size_t a_stride;
  /// `depth` rows of `columns` elements, each row padded to a multiple of Microkernels::lanes.
  const T* b;
  T* c;
  size_t c_stride;
  size_t rows;     ///< At least 1.
  size_t columns;  ///< From 1 to GemmKernel::columns.
  size_t depth;    ///< May be 0.
  Finish<T> finish;
  /// What the next call will read, to be fetched into the cache at an even pace during this one.
  const T* upcoming;
  size_t upcoming_count;
  /// The runs that are summed, such as a window's rows; may be none. Null stands for one at (0, 0).
  const GemmSegment* segments = nullptr;
  size_t segment_count = 0;
};

inline constexpr size_t kRowPanels = 4;

template <typename T>
struct GemmKernel {
  const char* name;
  size_t rows;  ///< The tile that it keeps in registers.
  size_t columns;
  void (*run)(const GemmCall<T>& call);
  /// The same bits for one row, without segments, and kRowPanels full panels, which lie
  /// `panel_stride` apart. One panel alone has too few sums to hide their latency, and is only one
  /// stream from memory.
  void (*run_row)(const GemmCall<T>& call, size_t panel_stride);
};

inline constexpr size_t kMaxSlidingHeight = 7;

/// Part of a row of a depthwise convolution's result, from a window that slides along rows of
/// pixels. Depthwise weights are [channels / lanes][taps][lanes], with the channels padded. Where
/// channels mix in groups, each row of taps is there once for each channel of the group.
template <typename T>
struct SlidingCall {
  const T* rows[kMaxSlidingHeight];  ///< Pixel 0 of the rows under the window.
  size_t height;                     ///< How many there are; may be 0.
  size_t width;     ///< Pixels outside [0, width) are zeros. No window's middle may be one of them.
  ptrdiff_t first;  ///< Where the first window begins.
  size_t x_stride;  ///< From pixel to pixel.
  const T* weights;  ///< The first tap of rows[0].
  size_t taps;       ///< Of the whole filter, which may have further rows.
  T* y;
  size_t y_stride;
  size_t pixels;  ///< At least 1.
  size_t channels;
  Finish<T> finish;
  size_t group =
      1;  ///< How many neighbouring channels mix: a power of two that divides `channels`.
};

template <typename T>
struct SlidingKernel {
  const char* name;
  size_t width;   ///< Of the window, whose taps are adjacent.
  size_t stride;  ///< Along the row.
  size_t least_group;
  size_t most_group;
  void (*run)(const SlidingCall<T>& call);
};

template <typename T>
struct DepthwiseTap {
  const T* x;    ///< What it reads for the first pixel.
  size_t index;  ///< Among the filter's taps.
};

/// Pixels of a depthwise convolution's result for which the same taps fall inside the input.
template <typename T>
struct DepthwiseCall {
  const DepthwiseTap<T>* inside;
  size_t inside_count;  ///< May be 0.
  size_t x_stride;      ///< From one pixel's window to the next one's.
  const T* weights;
  size_t taps;
  T* y;
  size_t y_stride;
  size_t pixels;
  size_t channels;
  Finish<T> finish;
};

template <typename T>
struct DepthwiseKernel {
  const char* name;
  void (*run)(const DepthwiseCall<T>& call);
};

inline constexpr size_t kMaxWinogradPoints = 6;

/// Transforms one tile of points x points pixels.
template <typename T>
struct WinogradInputCall {
  const T* const* pixels;  ///< Row by row; padding points at zeros.
  size_t channels;
  T* transformed;
  size_t point_stride;
};

/// Transforms one tile of products back, and stores its first `height` x `width` pixels.
template <typename T>
struct WinogradOutputCall {
  const T* products;
  size_t point_stride;
  size_t channels;
  T* y;
  size_t row_stride;
  size_t pixel_stride;
  size_t height;
  size_t width;
  Finish<T> finish;
};

/// F(outputs x outputs, 3 x 3), which takes (outputs + 2)^2 products for a tile.
template <typename T>
struct WinogradKernel {
  const char* name;
  size_t outputs;
  float filter_transform[kMaxWinogradPoints][3];  ///< G, in G g G'.
  void (*transform_input)(const WinogradInputCall<T>& call);
  void (*transform_output)(const WinogradOutputCall<T>& call);
};

/// Copies `rows` x `columns` of `source`, which `target` does not overlap.
template <typename T>
struct CopyCall {
  const T* source;
  size_t source_stride;
  T* target;
  size_t target_stride;
  size_t rows;
  size_t columns;
};

/// Constant data. Being listed here is what gets a kernel both used and tested.
template <typename T>
struct Microkernels {
  const char* instruction_set;
  size_t lanes;  ///< Elements in a vector.
  /// The multiply-adds of a vector that a core does while one vector comes from main memory.
  size_t fetch_cost;
  const GemmKernel<T>* gemm;
  size_t gemm_count;
  const SlidingKernel<T>* sliding;
  size_t sliding_count;
  DepthwiseKernel<T> depthwise;
  const WinogradKernel<T>* winograd;
  size_t winograd_count;
  void (*copy)(const CopyCall<T>& call);
  /// The target is `columns` x `rows`. Only float32 has it.
  void (*transpose)(const CopyCall<T>& call);
  /// For one column, whose rows of b are not padded, with vectors along the depth. It has no
  /// `run_row`, and only float32 has it.
  GemmKernel<T> dots;
};

}  // namespace tenon::cpu
