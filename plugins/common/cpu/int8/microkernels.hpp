// The contracts of the 8-bit microkernels. As in ../microkernels.hpp, there is only plain data
// here.
//
// Activations are uint8, and are called levels. A kernel multiplies words of 4 bytes, which hold 4
// elements of 8 bits or 2 of 16, and adds their products to an int32 sum. Nothing saturates on the
// way, and sums wrap. A group is as many columns as there are bytes in a vector. A piece is the
// weights of one column that lie next to each other: a word, unless the table says otherwise.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::cpu::int8 {

inline constexpr size_t kWordBytes = 4;
inline constexpr size_t kLargestGroup = 64;

/// level = clamp(round(x) + zero_point, min, max), rounding to nearest even.
struct Rounding {
  int32_t zero_point = 0;
  int32_t min = 0;
  int32_t max = 255;
};

/// Bounds under which a kernel may convert by adding 1.5 * 2^23, and narrow by way of int16.
inline constexpr int32_t kSmallSum = 1 << 22;
inline constexpr int32_t kSmallSteps = 32000;

enum class Result : uint8_t { Sums, Floats, Levels };

/// What becomes of the sum s in row r and column c. Each sum of floats is fused with the product
/// before it.
///
///   Sums:    t = s - x_zero * column_sums[c] - weight_zeros[c] * (row_sums[r] - row_offset)
///   Floats:  f = t * scales[c] + biases[c]
///   Levels:  l = f rounded by `rounding`. With a residual, the result is instead
///            (l - own_zero) * own_scale + (residual - residual_zero) * residual_scale,
///            rounded by `sum_rounding`.
///
/// A kernel may read a whole group from any column of the lists.
struct Finish {
  Result result = Result::Sums;
  void* y = nullptr;
  size_t stride = 0;  ///< Of y and the residual, in elements.
  const int32_t* column_sums = nullptr;
  int32_t x_zero = 0;
  const int32_t* weight_zeros = nullptr;  ///< May be null, and then row_sums is not read.
  const int32_t* row_sums = nullptr;
  int32_t row_offset = 0;
  const float* scales = nullptr;
  const float* biases = nullptr;
  Rounding rounding;
  const uint8_t* residual = nullptr;  ///< May be null, or y.
  float own_scale = 0;
  int32_t own_zero = 0;
  float residual_scale = 0;
  int32_t residual_zero = 0;
  Rounding sum_rounding;
  /// A promise that the result is Levels, there are no weight_zeros, every t is below kSmallSum in
  /// magnitude, and all that is rounded is below kSmallSteps.
  bool is_small = false;
};

/// Sums of up to one group of columns, in rows that are a group long. They may be overwritten.
struct SumTile {
  int32_t* sums;
  size_t row;
  size_t rows;
  size_t column;
  size_t columns;
};

inline constexpr size_t kWindowBytes = 16;

/// kWindowBytes of each row of a.
struct Window {
  uint32_t segment;
  uint32_t offset;
};

/// Further products to add to the sums. A correction is two vectors of 16-bit halves, of which each
/// column has two: the first picks a byte of its window (its upper byte is 0x80), and the second
/// has the weight for that byte. An unused half has the weight 0.
struct Corrections {
  const uint32_t* starts = nullptr;  ///< For each vector of columns, with an end. Null for none.
  const Window* windows = nullptr;
  const std::byte* vectors = nullptr;
};

/// finish(a b), for any number of rows and columns.
struct GemmCall {
  /// Row r begins at a + (r + r / line * gap) * a_stride bytes. The rows in a gap must be readable.
  const std::byte* a;
  size_t a_stride;
  size_t rows;  ///< At least 1.
  size_t line;
  size_t gap;
  /// Where in a row, in bytes, each run of `words` begins.
  const size_t* segments;
  size_t segment_count;
  /// At least 1, and whole pieces. Equal parts of at most Gemm::most_words must make it up.
  size_t words;
  /// Panels of Gemm::columns, each [pieces of all the segments][columns] pieces. The last may be
  /// narrower, and is padded to whole vectors.
  const std::byte* b;
  size_t columns;
  const Finish* finish;
  /// A table with Winograd kernels also takes a null `finish`. There is then at most a group of
  /// columns, whose rows go here as in SumTile.
  int32_t* sums;
  Corrections corrections;  ///< Only with Pairing::Corrected.
};

struct Gemm {
  const char* name;
  size_t rows;  ///< The tile that it keeps in registers.
  size_t columns;
  size_t most_words;  ///< In one step of the kernel.
  void (*run)(const GemmCall& call);
  size_t piece_bytes = kWordBytes;  ///< 2 or 4; or 8, with 8-bit elements.
};

/// Copies `rows` runs of `count` levels, as the GEMM takes them: less the table's `level_shift`, in
/// elements of its size. Strides are in bytes.
struct StageCall {
  const uint8_t* source;
  size_t source_stride;
  std::byte* target;
  size_t target_stride;
  size_t rows;
  size_t count;
};

inline constexpr size_t kDepthwisePixels = 32;
inline constexpr size_t kDepthwiseTile = 8;

/// One row of a depthwise convolution's result. A piece holds taps from neighbouring entries of
/// `rows`: the weights are [channels / group][pieces down][kernel_width][group] pieces, padded.
struct DepthwiseCall {
  const uint8_t* const* rows;  ///< Pixel 0 of each row under the window; null in the padding.
  size_t height;
  size_t width;     ///< Pixels outside [0, width), like the null rows, hold the zero point.
  ptrdiff_t first;  ///< Where the first window begins.
  size_t kernel_width;
  size_t stride;
  size_t dilation;
  size_t channels;
  size_t pixels;
  const std::byte* weights;
  /// Room for [pieces down][pixels under kDepthwisePixels windows][group] pieces.
  std::byte* scratch;
  const Finish* finish;  ///< Its column_sums must be those of `weights`.
};

inline constexpr size_t kMostPoints = 6;

/// Transforms one tile of points x points pixels to int16.
struct WinogradInputCall {
  const uint8_t* const* pixels;  ///< Row by row.
  size_t channels;
  int16_t* transformed;  ///< With room for the channels rounded up to a group.
  size_t point_stride;
};

/// Transforms one tile of products back, for a group of columns. Strides are in int32 elements.
struct WinogradOutputCall {
  const int32_t* products;
  size_t point_stride;
  int32_t* sums;  ///< The pixels of a row follow each other.
  size_t row_stride;
};

/// F(outputs x outputs, 3 x 3) in integers. G is scaled to whole numbers, and the output transform
/// divides by the scale modulo 2^32, which is exact for sums below `sum_limit` in magnitude.
struct Winograd {
  const char* name;
  size_t outputs;
  int32_t filter_transform[kMostPoints][3];
  int64_t sum_limit;
  void (*transform_input)(const WinogradInputCall& call);
  void (*transform_output)(const WinogradOutputCall& call);
};

/// What keeps the sum of two products within int16.
enum class Pairing : uint8_t {
  None,
  Corrected,  ///< The weights in each half of a word sum to at most 128 in magnitude.
  Symmetric,  ///< The levels are signed, and no weight is -128.
};

/// Constant data. Being listed here is what gets a kernel both used and tested.
struct Microkernels {
  const char* instruction_set;
  size_t lanes;          ///< Words in a vector.
  size_t element_bytes;  ///< Of both factors: 1 for bytes by int8, or 2 for int16.
  /// 128 if the GEMM multiplies int8 by int8. Its rows and its x_zero are then that much lower.
  int32_t level_shift;
  Gemm gemm;
  void (*stage)(const StageCall& call);
  void (*finish)(const Finish& finish, const SumTile& tile);
  bool gains_from_small;  ///< Whether Finish::is_small is worth a pass over the weights.
  const char* depthwise_name;
  void (*depthwise)(const DepthwiseCall& call);
  size_t depthwise_piece_bytes = kWordBytes;
  const Winograd* winograd;  ///< Only with 16-bit elements.
  size_t winograd_count;
  /// The table with 16-bit elements for the same CPU, for weights that int8 cannot hold.
  const Microkernels* wide;
  /// Null, or a table for the same CPU that has only `gemm` and `stage`, and first adds two
  /// products in int16, which must hold them.
  const Microkernels* paired;
  Pairing pairing;
};

}  // namespace tenon::cpu::int8
