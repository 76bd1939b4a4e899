// The contracts of the float32 microkernels: all that the operator layer knows of an instruction
// set. Files compiled with that set's flags include this header, so it holds plain data only: the
// linker could hand an inline function that was compiled there to a caller on a CPU without it.
//
// Strides count floats. No pointer need be aligned, and no kernel reads or writes outside the
// elements that it is given.
#pragma once

#include <cstddef>

namespace tenon::cpu {

/// What a kernel does to a sum while it is in a register: clamp(sum + bias + addend). NaN stays.
struct Finish {
  const float* bias = nullptr;    ///< One for each column or channel; may be null.
  const float* addend = nullptr;  ///< Laid out as the result, which it may be; may be null.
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
struct GemmCall {
  const float* a;
  size_t a_stride;
  /// `depth` rows of `columns` floats, each row padded to a multiple of Microkernels::lanes.
  const float* b;
  float* c;
  size_t c_stride;
  size_t rows;     ///< At least 1.
  size_t columns;  ///< From 1 to GemmKernel::columns.
  size_t depth;    ///< May be 0.
  Finish finish;
  /// What the next call will read, to be fetched into the cache at an even pace during this one.
  const float* upcoming;
  size_t upcoming_count;
  /// The runs that are summed, such as a window's rows; may be none. Null stands for one at (0, 0).
  const GemmSegment* segments = nullptr;
  size_t segment_count = 0;
};

inline constexpr size_t kRowPanels = 4;

struct GemmKernel {
  const char* name;
  size_t rows;  ///< The tile that it keeps in registers.
  size_t columns;
  void (*run)(const GemmCall& call);
  /// The same bits for one row, without segments, and kRowPanels full panels, which lie
  /// `panel_stride` apart. One panel alone has too few sums to hide their latency, and is only one
  /// stream from memory.
  void (*run_row)(const GemmCall& call, size_t panel_stride);
};

inline constexpr size_t kMaxSlidingHeight = 7;

/// Part of a row of a depthwise convolution's result, from a window that slides along rows of
/// pixels. Depthwise weights are [channels / lanes][taps][lanes], with the channels padded.
struct SlidingCall {
  const float* rows[kMaxSlidingHeight];  ///< Pixel 0 of the rows under the window.
  size_t height;                         ///< How many there are; may be 0.
  size_t width;     ///< Pixels outside [0, width) are zeros. No window's middle may be one of them.
  ptrdiff_t first;  ///< Where the first window begins.
  size_t x_stride;  ///< From pixel to pixel.
  const float* weights;  ///< The first tap of rows[0].
  size_t taps;           ///< Of the whole filter, which may have further rows.
  float* y;
  size_t y_stride;
  size_t pixels;  ///< At least 1.
  size_t channels;
  Finish finish;
};

struct SlidingKernel {
  const char* name;
  size_t width;   ///< Of the window, whose taps are adjacent.
  size_t stride;  ///< Along the row.
  void (*run)(const SlidingCall& call);
};

struct DepthwiseTap {
  const float* x;  ///< What it reads for the first pixel.
  size_t index;    ///< Among the filter's taps.
};

/// Pixels of a depthwise convolution's result for which the same taps fall inside the input.
struct DepthwiseCall {
  const DepthwiseTap* inside;
  size_t inside_count;  ///< May be 0.
  size_t x_stride;      ///< From one pixel's window to the next one's.
  const float* weights;
  size_t taps;
  float* y;
  size_t y_stride;
  size_t pixels;
  size_t channels;
  Finish finish;
};

struct DepthwiseKernel {
  const char* name;
  void (*run)(const DepthwiseCall& call);
};

inline constexpr size_t kMaxWinogradPoints = 6;

/// Transforms one tile of points x points pixels.
struct WinogradInputCall {
  const float* const* pixels;  ///< Row by row; padding points at zeros.
  size_t channels;
  float* transformed;
  size_t point_stride;
};

/// Transforms one tile of products back, and stores its first `height` x `width` pixels.
struct WinogradOutputCall {
  const float* products;
  size_t point_stride;
  size_t channels;
  float* y;
  size_t row_stride;
  size_t pixel_stride;
  size_t height;
  size_t width;
  Finish finish;
};

/// F(outputs x outputs, 3 x 3), which takes (outputs + 2)^2 products for a tile.
struct WinogradKernel {
  const char* name;
  size_t outputs;
  float filter_transform[kMaxWinogradPoints][3];  ///< G, in G g G'.
  void (*transform_input)(const WinogradInputCall& call);
  void (*transform_output)(const WinogradOutputCall& call);
};

/// Copies `rows` x `columns` of `source`, which `target` does not overlap.
struct CopyCall {
  const float* source;
  size_t source_stride;
  float* target;
  size_t target_stride;
  size_t rows;
  size_t columns;
};

/// Constant data. Being listed here is what gets a kernel both used and tested.
struct Microkernels {
  const char* instruction_set;
  size_t lanes;  ///< Floats in a vector.
  const GemmKernel* gemm;
  size_t gemm_count;
  const SlidingKernel* sliding;
  size_t sliding_count;
  DepthwiseKernel depthwise;
  const WinogradKernel* winograd;
  size_t winograd_count;
  void (*copy)(const CopyCall& call);
  void (*transpose)(const CopyCall& call);  ///< The target is `columns` x `rows`.
};

}  // namespace tenon::cpu
