// Every 8-bit microkernel in the tables, bit for bit against plain integer sums: over every
// remainder, and at the extremes of both ranges.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "guarded_floats.hpp"
#include "loader/cpu.hpp"
#include "tables.hpp"

namespace tenon::test {
namespace {

using namespace tenon::cpu::int8;

/// Bytes that end at a page which cannot be touched.
class GuardedBytes {
 public:
  explicit GuardedBytes(size_t count) : floats_(count / sizeof(float) + 1), count_(count) {}

  template <typename T = std::byte>
  T* as() const {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(floats_.data() + floats_.size()) -
                                count_);
  }

 private:
  GuardedFloats floats_;
  size_t count_;
};

/// Draws the factors of one case. Some cases hold only the values whose products are largest.
class Draw {
 public:
  int32_t between(int32_t least, int32_t most) {
    return least + static_cast<int32_t>(random_() % static_cast<uint32_t>(most - least + 1));
  }
  size_t size(size_t least, size_t most) { return least + random_() % (most - least + 1); }

  int32_t zero_point() { return between(0, 1) * between(0, 255); }

  void next_case() { kind_ = between(0, 5); }
  int32_t level() { return kind_ < 2 ? 255 : kind_ == 2 ? 255 * between(0, 1) : between(0, 255); }
  int32_t weight() {
    const int32_t sign = kind_ < 2 ? kind_ : between(0, 1);
    return kind_ <= 2 ? 255 * sign - 128 : between(-128, 127);
  }

 private:
  std::mt19937 random_{1};
  int32_t kind_ = 0;
};

size_t round_up(size_t count, size_t unit) {
  return (count + unit - 1) / unit * unit;
}

void set_element(const Microkernels& table, std::byte* elements, size_t index, int32_t value) {
  std::memcpy(elements + index * table.element_bytes, &value, table.element_bytes);
}

/// The values of a matrix, row by row.
template <typename Element>
std::vector<int32_t> tabulate(size_t rows, size_t columns, const Element& element) {
  std::vector<int32_t> values(rows * columns);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = element(i / columns, i % columns);
  }
  return values;
}

/// A result whose rows have gaps between them, with a Finish of any kind.
class Outcome {
 public:
  /// `sums` are what the kernel should finish, and `column_sums` those of its weights.
  Outcome(Draw& draw, int32_t x_zero, std::vector<int32_t> sums, std::vector<int32_t> column_sums)
      : result_(static_cast<Result>(std::min(draw.between(0, 5), 2))),
        size_(result_ == Result::Levels ? 1 : 4),
        columns_(column_sums.size()),
        rows_(sums.size() / columns_),
        stride_(columns_ + draw.size(0, 3)),
        before_(((rows_ - 1) * stride_ + columns_) * size_),
        y_(before_.size()),
        sums_(std::move(sums)),
        column_sums_(std::move(column_sums)) {
    std::ranges::generate(before_, [&] { return draw.between(0, 255); });
    std::ranges::copy(before_, y_.as<uint8_t>());
    for (size_t i = 0; i < std::max(rows_, columns_) + kLargestGroup; ++i) {
      column_sums_.push_back(draw.between(-9000, 9000));
      weight_zeros_.push_back(draw.between(-128, 127));
      row_sums_.push_back(draw.between(0, 9000));
      // Halves make ties, and the largest scale overflows int32.
      const std::array scales{0.5F, 1e9F, 1e-4F * static_cast<float>(draw.between(1, 9))};
      scales_.push_back(scales[std::min(draw.between(0, 7), 2)]);
      biases_.push_back(static_cast<float>(draw.between(-99, 99)) / 2);
    }
    const auto rounding = [&] {
      const bool clamps = draw.between(0, 1) != 0;
      return Rounding{draw.zero_point(), clamps ? draw.between(0, 127) : 0,
                      clamps ? draw.between(127, 255) : 255};
    };
    finish = {.result = result_,
              .y = y_.as(),
              .stride = stride_,
              .column_sums = column_sums_.data(),
              .x_zero = x_zero,
              .weight_zeros = draw.between(0, 3) == 0 ? weight_zeros_.data() : nullptr,
              .row_sums = row_sums_.data(),
              .row_offset = draw.between(0, 9000),
              .scales = scales_.data(),
              .biases = biases_.data(),
              .rounding = rounding(),
              .residual = size_ == 1 && draw.between(0, 1) != 0 ? y_.as<uint8_t>() : nullptr,
              .own_scale = draw.between(0, 9) == 0 ? 300 : 0.5F,
              .own_zero = draw.between(0, 255),
              .residual_scale = 0.37F,
              .residual_zero = draw.zero_point(),
              .sum_rounding = rounding()};
    if (size_ == 1 && finish.weight_zeros == nullptr && finish.own_scale < 1 &&
        draw.between(0, 2) != 0) {
      make_small(draw);
    }
  }

  /// Whether each element is its sum finished, and the gaps are as they were.
  bool matches() const {
    std::vector<uint8_t> expected = before_;
    for (size_t i = 0; i < expected.size() / size_; ++i) {
      if (i % stride_ < columns_) {
        const int32_t bits = finished(i);
        std::memcpy(&expected[i * size_], &bits, size_);
      }
    }
    return std::equal(expected.begin(), expected.end(), y_.as<uint8_t>());
  }

  Finish finish;

 private:
  static int32_t round_to_level(float x, const Rounding& rounding) {
    return static_cast<int32_t>(std::clamp<double>(std::nearbyint(double{x}) + rounding.zero_point,
                                                   rounding.min, rounding.max));
  }

  int32_t total(size_t row, size_t column) const {
    return sums_[row * columns_ + column] - finish.x_zero * column_sums_[column];
  }

  /// Promises Finish::is_small if the sums allow it. Some columns then come as near the limit as
  /// they may, and the others have a tie in their first row.
  void make_small(Draw& draw) {
    for (size_t column = 0; column < columns_; ++column) {
      int32_t largest = 1;
      for (size_t row = 0; row < rows_; ++row) {
        largest = std::max(largest, std::abs(total(row, column)));
      }
      if (largest >= kSmallSum) {
        return;
      }
      if (draw.between(0, 3) == 0) {
        scales_[column] = (kSmallSteps - 50) / static_cast<float>(largest);
      } else {
        scales_[column] = 1.0F / 512;
        biases_[column] -= static_cast<float>(total(0, column)) / 512;
      }
    }
    finish.is_small = true;
  }

  int32_t finished(size_t index) const {
    const size_t column = index % stride_;
    int32_t sum = total(index / stride_, column);
    if (finish.weight_zeros != nullptr) {
      sum -= weight_zeros_[column] * (row_sums_[index / stride_] - finish.row_offset);
    }
    const float real = std::fma(static_cast<float>(sum), scales_[column], biases_[column]);
    if (result_ != Result::Levels) {
      return result_ == Result::Sums ? sum : std::bit_cast<int32_t>(real);
    }
    const int32_t level = round_to_level(real, finish.rounding);
    if (finish.residual == nullptr) {
      return level;
    }
    const auto other = static_cast<float>(before_[index] - finish.residual_zero);
    return round_to_level(std::fma(static_cast<float>(level - finish.own_zero), finish.own_scale,
                                   other * finish.residual_scale),
                          finish.sum_rounding);
  }

  Result result_;
  size_t size_;
  size_t columns_;
  size_t rows_;
  size_t stride_;
  std::vector<uint8_t> before_;
  GuardedBytes y_;
  std::vector<int32_t> sums_;
  std::vector<int32_t> column_sums_;
  std::vector<int32_t> weight_zeros_;
  std::vector<int32_t> row_sums_;
  std::vector<float> scales_;
  std::vector<float> biases_;
};

/// For weights that are [columns][depth].
std::vector<int32_t> sum_columns(const std::vector<int32_t>& weights, size_t depth) {
  std::vector<int32_t> sums(weights.size() / depth);
  for (size_t i = 0; i < weights.size(); ++i) {
    sums[i / depth] += weights[i];
  }
  return sums;
}

/// For Pairing::Corrected: a few corrections for each vector, with weights over all of int8.
struct DrawnCorrections {
  /// Adds what they multiply to `weights`, which is [columns][segments * run].
  DrawnCorrections(const Microkernels& table, Draw& draw, size_t segments, size_t run,
                   std::vector<int32_t>& weights) {
    const size_t depth = segments * run;
    const size_t halves = 2 * table.lanes;
    for (size_t column = 0; table.pairing == Pairing::Corrected && column * depth < weights.size();
         column += table.lanes) {
      for (size_t left = run < kWindowBytes ? 0 : draw.size(0, 3); left != 0; --left) {
        const Window window =
            windows.emplace_back(Window{static_cast<uint32_t>(draw.size(0, segments - 1)),
                                        static_cast<uint32_t>(draw.size(0, run - kWindowBytes))});
        vectors.resize(vectors.size() + 2 * halves);
        int16_t* picks = &vectors[vectors.size() - 2 * halves];
        for (size_t half = 0; half < halves && (column + half / 2) * depth < weights.size();
             ++half) {
          const size_t byte = draw.size(0, kWindowBytes - 1);
          picks[half] = static_cast<int16_t>(0x8000 | byte);
          picks[halves + half] = static_cast<int16_t>(draw.weight());
          weights[(column + half / 2) * depth + window.segment * run + window.offset + byte] +=
              picks[halves + half];
        }
      }
      starts.push_back(static_cast<uint32_t>(windows.size()));
    }
  }

  Corrections view() const {
    return {starts.data(), windows.data(), reinterpret_cast<const std::byte*>(vectors.data())};
  }

  std::vector<uint32_t> starts{0};
  std::vector<Window> windows;
  std::vector<int16_t> vectors;
};

void check_gemm(const Microkernels& table, Draw& draw, size_t rows, size_t columns, size_t words) {
  words = round_up(words, (words + table.gemm.most_words - 1) / table.gemm.most_words);
  words = round_up(words * kWordBytes, table.gemm.piece_bytes) / kWordBytes;
  const size_t in_piece = table.gemm.piece_bytes / table.element_bytes;
  const size_t run = words * kWordBytes / table.element_bytes;
  const size_t segments = draw.size(1, 2);
  const size_t line = draw.between(0, 1) != 0 ? rows : draw.size(1, rows);
  const size_t gap = draw.size(0, 3);
  const size_t stride = draw.size(1, run + 2);
  INFO(table.gemm.name, ": ", rows, "x", segments, "x", words, " words x", columns);
  draw.next_case();

  // The second segment lies before the first.
  const auto row_start = [&](size_t row) { return (row + row / line * gap) * stride; };
  std::vector<int32_t> levels(row_start(rows - 1) + segments * run);
  const GuardedBytes a(levels.size() * table.element_bytes);
  for (size_t i = 0; i < levels.size(); ++i) {
    set_element(table, a.as(), i, levels[i] = draw.level() - table.level_shift);
  }
  const std::array offsets{(segments - 1) * words * kWordBytes, size_t{0}};

  const size_t depth = segments * run;
  std::vector<int32_t> weights(depth * columns);
  const GuardedBytes b(depth * round_up(columns, table.lanes) * table.element_bytes);
  for (size_t i = 0; i < weights.size(); ++i) {
    weights[i] = draw.weight();
    if (table.pairing == Pairing::Symmetric) {
      weights[i] = std::max(weights[i], -127);
    } else if (table.pairing == Pairing::Corrected && i % 2 == 1) {
      weights[i] = std::clamp(weights[i], -128 - weights[i - 1], 128 - weights[i - 1]);
    }
    const size_t k = i % depth;
    const size_t panel = i / depth / table.gemm.columns * table.gemm.columns;
    const size_t width = round_up(std::min(table.gemm.columns, columns - panel), table.lanes);
    set_element(
        table, b.as(),
        panel * depth + (k / in_piece * width + i / depth - panel) * in_piece + k % in_piece,
        weights[i]);
  }
  const DrawnCorrections corrections(table, draw, segments, run, weights);

  const auto sum_at = [&](size_t row, size_t column) {
    const int32_t* x = &levels[row_start(row)];
    int32_t sum = 0;
    for (size_t k = 0; k < depth; ++k) {
      sum += x[k < run ? k + depth - run : k - run] * weights[column * depth + k];
    }
    return sum;
  };
  const Outcome y(draw, draw.zero_point() - table.level_shift, tabulate(rows, columns, sum_at),
                  sum_columns(weights, depth));
  table.gemm.run({a.as(), stride * table.element_bytes, rows, line, gap, offsets.data(), segments,
                  words, b.as(), columns, &y.finish, nullptr, corrections.view()});
  REQUIRE(y.matches());
}

void check_gemm(const Microkernels& table, Draw& draw) {
  const size_t group = table.lanes * kWordBytes;
  for (size_t rows = 1; rows <= 2 * table.gemm.rows + 1; ++rows) {
    for (size_t columns = 1; columns <= group + 1; ++columns) {
      check_gemm(table, draw, rows, columns, draw.size(1, 9));
    }
  }
  for (size_t size = 1; size <= 120; ++size) {
    check_gemm(table, draw, size, draw.size(1, 3 * group), draw.size(1, 20));
    check_gemm(table, draw, draw.size(1, 40), draw.size(1, 2 * group), size);
  }
  // Arm's kernels take the columns in blocks, and have a finish of their own for 8 and 16.
  for (size_t size = 1; size <= 80; ++size) {
    check_gemm(table, draw, draw.size(4, 13), 8 * size, draw.size(1, 9));
    check_gemm(table, draw, draw.size(4, 13), 8 * draw.size(1, 5), draw.size(1, 9));
  }
}

void check_stage(const Microkernels& table, Draw& draw) {
  for (size_t count = 1; count <= 3 * kLargestGroup; ++count) {
    const size_t stride = (count + 1) * table.element_bytes;
    const GuardedBytes source(2 * count);
    std::vector<std::byte> expected(2 * stride - table.element_bytes);
    for (size_t i = 0; i < 2 * count; ++i) {
      source.as<uint8_t>()[i] = static_cast<uint8_t>(draw.between(0, 255));
      set_element(table, expected.data(), i + i / count,
                  source.as<uint8_t>()[i] - table.level_shift);
    }
    const GuardedBytes target(expected.size());
    std::fill_n(target.as(), expected.size(), std::byte{0});
    table.stage({source.as<uint8_t>(), count, target.as(), stride, 2, count});
    REQUIRE(std::equal(expected.begin(), expected.end(), target.as()));
  }
}

void check_depthwise(const Microkernels& table, Draw& draw, size_t channels, size_t pixels) {
  const size_t group = table.lanes * kWordBytes;
  const size_t piece = table.depthwise_piece_bytes;
  const size_t in_piece = piece / table.element_bytes;
  DepthwiseCall call{.height = draw.size(1, 5),
                     .width = draw.size(1, 2 * pixels + 3),
                     .first = draw.between(-3, 1),
                     .kernel_width = draw.size(1, 5),
                     .stride = draw.size(1, 3),
                     .dilation = draw.size(1, 2),
                     .channels = channels,
                     .pixels = pixels};
  if (draw.between(0, 1) != 0) {
    call.height = call.kernel_width = 3;
    call.stride = draw.size(1, 2);
    call.dilation = 1;
  }
  INFO(table.depthwise_name, ": ", pixels, " pixels of ", channels);
  draw.next_case();
  const size_t row_bytes = call.width * channels;
  const GuardedBytes x(call.height * row_bytes);
  std::generate_n(x.as<uint8_t>(), call.height * row_bytes, [&] { return draw.level(); });
  std::vector<const uint8_t*> rows(call.height);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = draw.between(0, 4) != 0 ? x.as<uint8_t>() + i * row_bytes : nullptr;
  }

  const size_t down = round_up(call.height, in_piece) / in_piece;
  const size_t taps = call.height * call.kernel_width;
  std::vector<int32_t> weights(channels * taps);
  std::vector<std::byte> packed(round_up(channels, group) * down * call.kernel_width * piece);
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t channel = i / taps;
    const size_t row = i % taps / call.kernel_width;
    const size_t tap = (channel / group * down + row / in_piece) * call.kernel_width;
    set_element(
        table, packed.data(),
        ((tap + i % call.kernel_width) * group + channel % group) * in_piece + row % in_piece,
        weights[i] = draw.weight());
  }

  const size_t under =
      (kDepthwisePixels - 1) * call.stride + (call.kernel_width - 1) * call.dilation + 1;
  const GuardedBytes scratch(down * under * group * piece);
  const int32_t x_zero = draw.zero_point();
  const auto sum_at = [&](size_t pixel, size_t channel) {
    int32_t sum = 0;
    for (size_t tap = 0; tap < taps; ++tap) {
      const uint8_t* row = rows[tap / call.kernel_width];
      const size_t at = call.first + pixel * call.stride + tap % call.kernel_width * call.dilation;
      const bool is_inside = row != nullptr && at < call.width;
      sum += (is_inside ? row[at * channels + channel] : x_zero) * weights[channel * taps + tap];
    }
    return sum;
  };
  const Outcome y(draw, x_zero, tabulate(pixels, channels, sum_at), sum_columns(weights, taps));
  call.rows = rows.data();
  call.weights = packed.data();
  call.scratch = scratch.as();
  call.finish = &y.finish;
  table.depthwise(call);
  REQUIRE(y.matches());
}

/// One tile. The products between the two transforms are made here, wrapping as the GEMM's do.
void check_winograd(const Microkernels& table, const Winograd& kernel, Draw& draw,
                    size_t channels) {
  INFO(kernel.name, ": ", channels, " channels");
  draw.next_case();
  const size_t group = table.lanes * kWordBytes;
  const size_t side = kernel.outputs + 2;
  const GuardedBytes x(side * side * channels);
  std::generate_n(x.as<uint8_t>(), side * side * channels, [&] { return draw.level(); });
  std::vector<const uint8_t*> pixels(side * side);
  for (size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = x.as<uint8_t>() + i * channels;
  }
  const size_t stride = round_up(channels, group);
  const GuardedBytes transformed(pixels.size() * stride * sizeof(int16_t));
  kernel.transform_input({pixels.data(), channels, transformed.as<int16_t>(), stride});

  std::vector<int32_t> products(pixels.size() * group);
  std::vector<int32_t> expected(kernel.outputs * kernel.outputs * group);
  for (size_t i = 0; i < group * channels * 9; ++i) {
    const size_t column = i / 9 % group;
    const size_t channel = i / 9 / group;
    const size_t tap_y = i / 3 % 3;
    const size_t tap_x = i % 3;
    const int32_t weight = draw.weight();
    for (size_t point = 0; point < pixels.size(); ++point) {
      const int64_t term = int64_t{weight} * kernel.filter_transform[point / side][tap_y] *
                           kernel.filter_transform[point % side][tap_x] *
                           transformed.as<int16_t>()[point * stride + channel];
      int32_t& product = products[point * group + column];
      product = static_cast<int32_t>(product + term);
    }
    for (size_t pixel = 0; pixel < kernel.outputs * kernel.outputs; ++pixel) {
      const size_t under = (pixel / kernel.outputs + tap_y) * side + pixel % kernel.outputs + tap_x;
      expected[pixel * group + column] += weight * pixels[under][channel];
    }
  }
  std::vector<int32_t> sums(expected.size());
  kernel.transform_output({products.data(), group, sums.data(), kernel.outputs * group});
  REQUIRE(sums == expected);
}

void check_table(const Microkernels& table, uint64_t features) {
  if ((core::this_cpu().features & features) != features) {
    MESSAGE("skipped: this CPU lacks ", std::string(table.instruction_set));
    return;
  }
  Draw draw;
  check_gemm(table, draw);
  check_stage(table, draw);
  if (table.paired != nullptr) {
    check_gemm(*table.paired, draw);
    check_stage(*table.paired, draw);
  }
  for (size_t size = 1; size <= 2 * table.lanes * kWordBytes + 1; ++size) {
    for (int repeat = 0; repeat < 6; ++repeat) {
      check_depthwise(table, draw, size, draw.size(1, 12));
      check_depthwise(table, draw, draw.size(1, 70), size);
    }
    for (const Winograd& kernel : std::span(table.winograd, table.winograd_count)) {
      // The longest sums come as near the limit as these extreme factors allow.
      const auto most = static_cast<size_t>((kernel.sum_limit - 1) / (255 * 128 * 9));
      check_winograd(table, kernel, draw,
                     size % 8 == 0 ? std::min<size_t>(most, 120) : size % most + 1);
    }
  }
}

#if defined(__aarch64__)

namespace arm = tenon::cpu::arm;

TEST_CASE("the ARMv8.0 kernels equal integer sums") {
  check_table(arm::kNeonIntegerMicrokernels, 0);
}

TEST_CASE("the dot-product kernels equal integer sums") {
  check_table(arm::kDotMicrokernels, TENON_CPU_NEON_DOT);
}

TEST_CASE("the i8mm kernels equal integer sums") {
  check_table(arm::kI8mmMicrokernels, TENON_CPU_NEON_DOT | TENON_CPU_NEON_I8MM);
}

#else

namespace x86 = tenon::cpu::x86;

TEST_CASE("the AVX2 kernels equal integer sums") {
  check_table(x86::kAvx2IntegerMicrokernels, TENON_CPU_AVX2);
}

TEST_CASE("the AVX-VNNI kernels equal integer sums") {
  check_table(x86::kAvxVnniMicrokernels, TENON_CPU_AVX_VNNI);
}

TEST_CASE("the AVX-512BW kernels equal integer sums") {
  check_table(x86::kAvx512IntegerMicrokernels, TENON_CPU_AVX512);
}

TEST_CASE("the AVX-512 VNNI kernels equal integer sums") {
  check_table(x86::kAvx512VnniMicrokernels, TENON_CPU_AVX512_VNNI);
}

TEST_CASE("the AMX kernels equal integer sums") {
  check_table(x86::kAmxMicrokernels, TENON_CPU_AVX512_VNNI | TENON_CPU_AMX_INT8);
}

#endif

}  // namespace
}  // namespace tenon::test
