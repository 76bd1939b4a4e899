// Every microkernel in the tables, over every remainder, against plain sums in double precision.
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include <doctest/doctest.h>

#include "fake_host.hpp"
#include "tables.hpp"

namespace tenon::test {
namespace {

using namespace tenon::cpu;

/// Calls check(table) for each table that this CPU can run.
template <typename Check>
void for_each_table(const Check& check) {
#if defined(__aarch64__)
  check(arm::kNeonMicrokernels);
  if ((real_features() & TENON_CPU_NEON_FP16) != 0) {
    check(arm::kHalfMicrokernels);
  }
#else
  check(x86::kAvx2Microkernels);
  if ((real_features() & TENON_CPU_AVX512) != 0) {
    check(x86::kAvx512Microkernels);
  }
#endif
}

size_t padded_to(size_t count, size_t unit) {
  return (count + unit - 1) / unit * unit;
}

template <typename T>
size_t padded(size_t count, const Microkernels<T>& table) {
  return padded_to(count, table.lanes);
}

/// A result whose rows have gaps between them. Bits of `variant` turn on the parts of its Finish.
template <typename T>
class Result {
 public:
  Result(size_t rows, size_t columns, size_t variant, std::mt19937& random)
      : stride(columns + 3),
        columns_(columns),
        elements_((rows - 1) * stride + columns, random),
        before_(elements_.span().begin(), elements_.span().end()),
        bias_(columns, random) {
    finish = {(variant & 1) != 0 ? bias_.data() : nullptr, (variant & 2) != 0 ? data() : nullptr,
              (variant & 4) != 0, -0.5F, 1};
  }

  T* data() const { return elements_.data(); }

  /// Whether each element is sum(row, column) finished, and the gaps are as they were.
  template <typename Sum>
  bool matches(const Sum& sum, double tolerance = 2e-5) const {
    for (size_t i = 0; i < before_.size(); ++i) {
      const size_t column = i % stride;
      double expected = before_[i];
      if (column < columns_) {
        expected = sum(i / stride, column) + (finish.bias != nullptr ? bias_[column] : 0.0) +
                   (finish.addend != nullptr ? before_[i] : 0.0);
        expected = finish.clamps ? std::clamp<double>(expected, finish.min, finish.max) : expected;
      }
      if (!(std::abs(elements_[i] - expected) < tolerance)) {
        return false;
      }
    }
    return true;
  }

  size_t stride;
  Finish<T> finish;

 private:
  size_t columns_;
  Guarded<T> elements_;
  std::vector<T> before_;
  Guarded<T> bias_;
};

/// The last `count` floats, so that reading past them faults.
template <typename T>
const T* last(const Guarded<T>& floats, size_t count) {
  return floats.span().last(count).data();
}

template <typename T>
void check_gemm(const Microkernels<T>& table, const GemmKernel<T>& kernel) {
  std::mt19937 random(1);
  const Guarded<T> a_pool(10000, random);
  const Guarded<T> b_pool(20000, random);
  for (size_t rows = 1; rows <= 3 * kernel.rows + 1; ++rows) {
    for (size_t columns = 1; columns <= kernel.columns; ++columns) {
      for (const size_t depth :
           {0, 1, 2, 3, 4, 9, 18, rows % 6 == 0 && columns % 5 == 1 ? 300 : 8}) {
        INFO(kernel.name, ": ", rows, "x", depth, "x", columns);
        const size_t a_stride = depth + 2;
        const size_t width = kernel.columns == 1 ? 1 : padded(columns, table);
        const T* a = last(a_pool, (rows - 1) * a_stride + depth);
        const T* b = last(b_pool, depth * width);
        const Result<T> c(rows, columns, random(), random);
        // Some calls take the depth as two segments, of which the second lies first in a.
        const size_t half = depth / 2;
        const std::array segments{GemmSegment{half, 0}, GemmSegment{0, half}};
        const bool is_split = depth % 2 == 0 && random() % 2 == 0;
        kernel.run({a, a_stride, b, c.data(), c.stride, rows, columns, is_split ? half : depth,
                    c.finish, b_pool.data(), rows % 2 * b_pool.size(),
                    is_split ? segments.data() : nullptr, segments.size()});
        REQUIRE(c.matches([&](size_t row, size_t column) {
          double sum = 0;
          for (size_t k = 0; k < depth; ++k) {
            const size_t a_column = is_split ? (k + half) % depth : k;
            sum += static_cast<double>(a[row * a_stride + a_column]) * b[k * width + column];
          }
          return sum;
        }));
      }
    }
  }
}

template <typename T>
void check_gemm_row(const GemmKernel<T>& kernel, size_t depth, size_t variant) {
  INFO(kernel.name, ": depth ", depth, ", variant ", variant);
  std::mt19937 random(depth);
  const size_t columns = kRowPanels * kernel.columns;
  const Guarded<T> a(depth, random);
  const Guarded<T> b(depth * columns, random);
  const Result<T> c(1, columns, variant, random);
  kernel.run_row({a.data(), depth, b.data(), c.data(), c.stride, 1, columns, depth, c.finish},
                 depth * kernel.columns);
  REQUIRE(c.matches([&](size_t, size_t column) {
    double sum = 0;
    for (size_t k = 0; k < depth; ++k) {
      sum += a[k] *
             b[(column / kernel.columns * depth + k) * kernel.columns + column % kernel.columns];
    }
    return sum;
  }));
}

template <typename T>
double depthwise_weight(const Microkernels<T>& table, const T* weights, size_t taps, size_t tap,
                        size_t channel) {
  return weights[(channel / table.lanes * taps + tap) * table.lanes + channel % table.lanes];
}

template <typename T>
void check_sliding(const Microkernels<T>& table, const SlidingKernel<T>& kernel, size_t pixels,
                   size_t channels, size_t group, std::mt19937& random) {
  const size_t left_pad = random() % (kernel.width / 2 + 1);
  const size_t right_pad = random() % (kernel.width / 2 + 1);
  const size_t width = (pixels - 1) * kernel.stride + kernel.width - left_pad - right_pad;
  const size_t height = random() % (kMaxSlidingHeight + 1);
  INFO(kernel.name, ": ", height, " rows, pads ", left_pad, " and ", right_pad);
  const size_t taps = kMaxSlidingHeight * kernel.width;
  const Guarded<T> x(height * width * channels, random);
  const Guarded<T> weights(padded(channels, table) * taps * group, random);
  const Result<T> y(pixels, channels, random(), random);
  SlidingCall<T> call{{},       height,         width,    -static_cast<ptrdiff_t>(left_pad),
                      channels, weights.data(), taps,     y.data(),
                      y.stride, pixels,         channels, y.finish,
                      group};
  for (size_t row = 0; row < height; ++row) {
    call.rows[row] = x.data() + row * width * channels;
  }
  kernel.run(call);
  REQUIRE(y.matches([&](size_t pixel, size_t channel) {
    double sum = 0;
    for (size_t tap = 0; tap < height * group * kernel.width; ++tap) {
      const size_t column = pixel * kernel.stride + tap % kernel.width - left_pad;
      const size_t read = channel / group * group + tap / kernel.width % group;
      if (column < width) {
        sum += call.rows[tap / kernel.width / group][column * channels + read] *
               depthwise_weight(table, weights.data(), taps * group, tap, channel);
      }
    }
    return sum;
  }));
}

template <typename T>
void check_depthwise(const Microkernels<T>& table, size_t pixels, size_t channels,
                     std::mt19937& random) {
  constexpr size_t kTaps = 5;
  const Guarded<T> x((pixels + 2) * channels, random);
  const Guarded<T> weights(padded(channels, table) * kTaps, random);
  const std::array inside{DepthwiseTap<T>{x.data() + 2 * channels, 4},
                          DepthwiseTap<T>{x.data(), 1}};
  const size_t count = random() % 3;
  const Result<T> y(pixels, channels, random(), random);
  table.depthwise.run({inside.data(), count, channels, weights.data(), kTaps, y.data(), y.stride,
                       pixels, channels, y.finish});
  REQUIRE(y.matches([&](size_t pixel, size_t channel) {
    double sum = 0;
    for (const DepthwiseTap<T>& tap : std::span(inside).first(count)) {
      sum += tap.x[pixel * channels + channel] *
             depthwise_weight(table, weights.data(), kTaps, tap.index, channel);
    }
    return sum;
  }));
}

/// Transforms a tile, multiplies each channel by one transformed filter, and transforms it back.
template <typename T>
void check_winograd(const WinogradKernel<T>& kernel, size_t channels, size_t height, size_t width,
                    std::mt19937& random) {
  INFO(kernel.name, ": ", height, "x", width, "x", channels);
  const size_t side = kernel.outputs + 2;
  const Guarded<T> x(side * side * channels, random);
  const Guarded<T> filter(9, random);
  const Guarded<T> points(side * side * channels);
  std::vector<const T*> pixels(side * side);
  for (size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = x.data() + i * channels;
  }
  kernel.transform_input({pixels.data(), channels, points.data(), channels});
  for (size_t i = 0; i < points.size(); ++i) {
    double factor = 0;
    for (size_t tap = 0; tap < 9; ++tap) {
      factor += kernel.filter_transform[i / channels / side][tap / 3] * filter[tap] *
                kernel.filter_transform[i / channels % side][tap % 3];
    }
    points[i] *= static_cast<float>(factor);
  }
  const Result<T> y(height * width, channels, random(), random);
  kernel.transform_output({points.data(), channels, channels, y.data(), width * y.stride, y.stride,
                           height, width, y.finish});
  REQUIRE(y.matches(
      [&](size_t pixel, size_t channel) {
        double sum = 0;
        for (size_t tap = 0; tap < 9; ++tap) {
          sum += filter[tap] *
                 pixels[(pixel / width + tap / 3) * side + pixel % width + tap % 3][channel];
        }
        return sum;
      },
      sizeof(T) == 2 ? 1e-2 : 2e-5));
}

TEST_CASE("this CPU runs the kernels of AVX-512 or of fp16 too") {
  if ((real_features() & (TENON_CPU_AVX512 | TENON_CPU_NEON_FP16)) == 0) {
    MESSAGE("skipped: this CPU has neither, so only the least float32 kernels were tested");
    return;
  }
  size_t tables = 0;
  for_each_table([&](const auto&) { ++tables; });
  CHECK(tables == 2);
}

TEST_CASE("GEMM kernels multiply every remainder of their tiles") {
  SKIP_WITHOUT_KERNELS();
  for_each_table([&]<typename T>(const Microkernels<T>& table) {
    for (const GemmKernel<T>& kernel : std::span(table.gemm, table.gemm_count)) {
      check_gemm(table, kernel);
      for (size_t variant = 0; variant < 8; ++variant) {
        check_gemm_row(kernel, variant, 7 - variant);
      }
      check_gemm_row(kernel, 300, 3);
    }
    if (table.dots.run != nullptr) {
      check_gemm(table, table.dots);
    }
  });
}

TEST_CASE("depthwise kernels convolve any number of pixels and channels") {
  SKIP_WITHOUT_KERNELS();
  std::mt19937 random(2);
  for_each_table([&]<typename T>(const Microkernels<T>& table) {
    for (size_t pixels = 1; pixels <= 20; ++pixels) {
      for (size_t channels = 1; channels <= 2 * table.lanes + 1; ++channels) {
        INFO(table.instruction_set, ": ", pixels, " pixels of ", channels);
        check_depthwise(table, pixels, channels, random);
        for (const SlidingKernel<T>& kernel : std::span(table.sliding, table.sliding_count)) {
          for (size_t group = kernel.least_group; group <= kernel.most_group; group *= 2) {
            check_sliding(table, kernel, pixels, padded_to(channels, group), group, random);
          }
        }
      }
    }
  });
}

TEST_CASE("Winograd's transforms give the 3x3 convolution of any part of a tile") {
  SKIP_WITHOUT_KERNELS();
  std::mt19937 random(3);
  for_each_table([&]<typename T>(const Microkernels<T>& table) {
    for (const WinogradKernel<T>& kernel : std::span(table.winograd, table.winograd_count)) {
      for (size_t channels = 1; channels <= 2 * table.lanes + 1; ++channels) {
        for (size_t part = 0; part < kernel.outputs * kernel.outputs; ++part) {
          check_winograd(kernel, channels, part / kernel.outputs + 1, part % kernel.outputs + 1,
                         random);
        }
      }
    }
  });
}

TEST_CASE("copies and transposes move exactly their elements") {
  SKIP_WITHOUT_KERNELS();
  std::mt19937 random(4);
  for_each_table([&]<typename T>(const Microkernels<T>& table) {
    for (size_t rows = 1; rows <= 18; ++rows) {
      for (size_t columns = 1; columns <= 2 * table.lanes + 1; ++columns) {
        INFO(table.instruction_set, ": ", rows, "x", columns);
        const Guarded<T> source(rows * columns, random);
        const Result<T> copy(rows, columns, 0, random);
        table.copy({source.data(), columns, copy.data(), copy.stride, rows, columns});
        REQUIRE(
            copy.matches([&](size_t i, size_t j) -> double { return source[i * columns + j]; }));
        if (sizeof(T) == 2) {
          continue;
        }
        const Result<T> turned(columns, rows, 0, random);
        table.transpose({source.data(), columns, turned.data(), turned.stride, rows, columns});
        REQUIRE(
            turned.matches([&](size_t i, size_t j) -> double { return source[j * columns + i]; }));
      }
    }
  });
}

}  // namespace
}  // namespace tenon::test
