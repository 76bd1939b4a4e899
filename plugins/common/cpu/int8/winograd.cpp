// 3x3 convolution by Winograd's method in integers. It gives the same sums as the direct method,
// and is chosen only where the weights prove that nothing can overflow.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <string>
#include <utility>

#include "extremes.hpp"
#include "product.hpp"
#include "products.hpp"

namespace tenon::cpu::int8 {
namespace {

constexpr size_t kTaps = 9;

/// Tiles whose results are gathered before they are finished.
constexpr size_t kRun = 8;

/// A convolution's weights, less their zero points.
struct CenteredWeights {
  explicit CenteredWeights(const sdk::Node& conv)
      : value(conv.input(1)),
        bytes(value.data(), value.dtype()),
        zeros(known_weight_zeros(conv).value()),
        depth(static_cast<size_t>(value.count()) / zeros.size()) {}

  int32_t at(size_t output, size_t index) const {
    return bytes[output * depth + index] - zeros[output];
  }

  std::string format(const char* kind) const {
    return std::string(kind) + ' ' + std::string(name_of(value.dtype())) + ' ' +
           std::to_string(zeros.size()) + 'x' + std::to_string(depth) + spell_zeros(zeros);
  }

  sdk::Value value;
  SignedBytes bytes;
  std::vector<int32_t> zeros;
  size_t depth;
};

bool is_exact(const Winograd& kernel, const Extremes& extremes) {
  int64_t gain = 0;
  for (const auto& row : kernel.filter_transform) {
    gain = std::max<int64_t>(gain, std::abs(row[0]) + std::abs(row[1]) + std::abs(row[2]));
  }
  return extremes.sum < kernel.sum_limit &&
         gain * gain * extremes.weight <= std::numeric_limits<int16_t>::max();
}

/// The sizes of one convolution's tiles and buffers.
struct Tiling {
  Tiling(const Target& target, const ConvShape& shape, const Winograd& kernel)
      : side(kernel.outputs),
        points((side + 2) * (side + 2)),
        across(divide_up(shape.width.output, side)),
        down(divide_up(shape.height.output, side)),
        tiles(shape.images * down * across),
        group(target.integers->lanes * kWordBytes),
        words(divide_up(shape.channels, 2)),
        tile_halves(round_up(shape.channels, group)) {
    const size_t fitting = target.l2_floats * sizeof(float) * 5 / 8 / (points * tile_halves * 2);
    blocks = divide_up(tiles, std::clamp<size_t>(fitting, 16, 48));
  }

  size_t side;
  size_t points;
  size_t across;
  size_t down;
  size_t tiles;
  size_t group;
  size_t words;
  size_t tile_halves;
  size_t blocks;
};

/// A rough time, in which multiplying a vector of words counts 1.
double cost_of(const Target& target, const ConvShape& shape, const Winograd& kernel) {
  const Tiling tiling(target, shape, kernel);
  const auto lanes = static_cast<double>(target.integers->lanes);
  const auto points = static_cast<double>(tiling.points * tiling.tiles);
  const auto vectors = static_cast<double>(divide_up(shape.outputs, target.integers->lanes));
  const double weight_bytes =
      4.0 * static_cast<double>(tiling.points * tiling.words * shape.outputs);
  const double multiplying = points * vectors * (static_cast<double>(tiling.words) + 6);
  const double transforming = points * 2 * static_cast<double>(shape.channels) / lanes;
  return std::max(multiplying, weight_bytes / 4) + transforming;
}

class WinogradConv {
 public:
  WinogradConv(sdk::StepBuilder& steps, const Target& target, Nodes chain, const Winograd& kernel)
      : shape_(chain[0]),
        kernels_(target.integers),
        kernel_(&kernel),
        tiling_(target, shape_, kernel),
        x_(steps.read(chain[0].input(0))),
        ending_(steps, target, chain) {
    const CenteredWeights weights(chain[0]);
    const size_t words = sums_offset() + shape_.outputs + kLargestGroup;
    packed_ = steps.host().pack<int32_t>(
        {&weights.value, 1}, weights.format(kernel.name), words, [&](int32_t* packed) {
          steps.host().parallel_for(divide_up(shape_.outputs, tiling_.group),
                                    [&](size_t group, size_t) { pack(weights, group, packed); });
        });

    const auto work = static_cast<double>(tiling_.tiles * sums_offset());
    const size_t threads = threads_for(work, target.threads);
    const bool shares_columns = tiling_.tiles < 24 * threads;
    blocks_ = Split(tiling_.tiles, 1, round_up(tiling_.blocks, shares_columns ? 1 : threads));
    columns_ = Split(shape_.outputs, tiling_.group, shares_columns ? threads : 1);
    // A line between the points spreads them over the cache's sets.
    point_halves_ = blocks_.largest() * tiling_.tile_halves + 2 * kLineFloats;
    point_sums_ = blocks_.largest() * tiling_.group + kLineFloats;
    tasks_ = Tasks(steps, blocks_.parts() * columns_.parts(), threads,
                   as_floats(tiling_.points * point_halves_ * 2) + tiling_.points * point_sums_ +
                       tiling_.side * line_sums() + as_floats(shape_.channels));
  }

  void operator()(const sdk::Frame& frame) const {
    const auto* x = frame.data<const uint8_t>(x_);
    const Destination destination = ending_.bind(frame);
    tasks_.run(frame, [&](size_t task, float* scratch) {
      compute(destination, x, blocks_[task % blocks_.parts()], columns_[task / blocks_.parts()],
              scratch);
    });
  }

 private:
  size_t line_sums() const { return kRun * tiling_.side * tiling_.group; }

  /// The weights are [group of columns][point][panels], and the sum of each column follows them.
  size_t sums_offset() const {
    return round_up(shape_.outputs, kernels_->lanes) * tiling_.points * tiling_.words;
  }
  size_t width_at(size_t column, size_t most) const {
    return round_up(std::min(most, shape_.outputs - column), kernels_->lanes);
  }

  void pack(const CenteredWeights& weights, size_t group, int32_t* packed) const {
    const auto& transform = kernel_->filter_transform;
    const size_t first = group * tiling_.group;
    const size_t point_halves = width_at(first, tiling_.group) * tiling_.words * 2;
    const size_t in_piece = kernels_->gemm.piece_bytes / 2;
    const size_t panel_columns = kernels_->gemm.columns;
    for (size_t channel = 0; channel < shape_.channels; ++channel) {
      for (size_t column = first; column < std::min(shape_.outputs, first + tiling_.group);
           ++column) {
        const size_t panel = column / panel_columns * panel_columns;
        const size_t piece = channel / in_piece * width_at(panel, panel_columns) + column - panel;
        auto* half = reinterpret_cast<int16_t*>(packed + (first * tiling_.points + panel - first) *
                                                             tiling_.words) +
                     piece * in_piece + channel % in_piece;
        std::array<int32_t, kTaps> g{};
        for (size_t tap = 0; tap < kTaps; ++tap) {
          g[tap] = weights.at(column, channel * kTaps + tap);
          packed[sums_offset() + column] += g[tap];
        }
        for (size_t y = 0; y < tiling_.side + 2; ++y) {
          std::array<int32_t, 3> row{};
          for (size_t i = 0; i < row.size(); ++i) {
            row[i] =
                transform[y][0] * g[i] + transform[y][1] * g[3 + i] + transform[y][2] * g[6 + i];
          }
          for (size_t x = 0; x < tiling_.side + 2; ++x, half += point_halves) {
            *half = static_cast<int16_t>(transform[x][0] * row[0] + transform[x][1] * row[1] +
                                         transform[x][2] * row[2]);
          }
        }
      }
    }
  }

  void compute(const Destination& destination, const uint8_t* x, Range tiles, Range columns,
               float* scratch) const {
    auto* transformed = reinterpret_cast<int16_t*>(scratch);
    auto* products =
        reinterpret_cast<int32_t*>(scratch + as_floats(tiling_.points * point_halves_ * 2));
    int32_t* lines = products + tiling_.points * point_sums_;
    auto* padding = reinterpret_cast<uint8_t*>(lines + tiling_.side * line_sums());
    std::fill_n(padding, shape_.channels, static_cast<uint8_t>(destination.finish.x_zero));
    for (size_t tile = tiles.begin; tile < tiles.end; ++tile) {
      transform_input(x, padding, tile, transformed + (tile - tiles.begin) * tiling_.tile_halves);
    }
    GemmCall call = plain_rows(nullptr, tiling_.tile_halves * 2, tiles.size());
    call.words = tiling_.words;
    for (size_t column = columns.begin; column < columns.end; column += tiling_.group) {
      const int32_t* weights = packed_ + column * tiling_.points * tiling_.words;
      call.columns = std::min(tiling_.group, columns.end - column);
      for (size_t point = 0; point < tiling_.points; ++point) {
        call.a = reinterpret_cast<const std::byte*>(transformed + point * point_halves_);
        call.b = reinterpret_cast<const std::byte*>(weights);
        call.sums = products + point * point_sums_;
        kernels_->gemm.run(call);
        weights += width_at(column, tiling_.group) * tiling_.words;
      }
      for (size_t tile = tiles.begin; tile < tiles.end;) {
        const size_t count =
            std::min({kRun, tiles.end - tile, tiling_.across - tile % tiling_.across});
        finish_run(destination, products + (tile - tiles.begin) * tiling_.group,
                   {tile, tile + count}, {column, column + call.columns}, lines);
        tile += count;
      }
    }
  }

  void transform_input(const uint8_t* x, const uint8_t* padding, size_t tile,
                       int16_t* transformed) const {
    const size_t band = tile / tiling_.across;
    const size_t image = band / tiling_.down;
    const ptrdiff_t top = shape_.height.position(band % tiling_.down * tiling_.side, 0);
    const ptrdiff_t left = shape_.width.position(tile % tiling_.across * tiling_.side, 0);
    std::array<const uint8_t*, kMostPoints * kMostPoints> pixels;
    auto* next = pixels.data();
    for (size_t i = 0; i < tiling_.side + 2; ++i) {
      const size_t row = static_cast<size_t>(top) + i;
      for (size_t j = 0; j < tiling_.side + 2; ++j) {
        const size_t column = static_cast<size_t>(left) + j;
        const bool is_inside = row < shape_.height.input && column < shape_.width.input;
        *next++ = is_inside ? x + (shape_.input_pixel(image, 0, row) + column) * shape_.channels
                            : padding;
      }
    }
    kernel_->transform_input({pixels.data(), shape_.channels, transformed, point_halves_});
  }

  /// For tiles that lie side by side.
  void finish_run(const Destination& destination, const int32_t* products, Range tiles,
                  Range columns, int32_t* lines) const {
    for (size_t i = 0; i < tiles.size(); ++i) {
      kernel_->transform_output({products + i * tiling_.group, point_sums_,
                                 lines + i * tiling_.side * tiling_.group, line_sums()});
    }
    const size_t band = tiles.begin / tiling_.across;
    const size_t top = band % tiling_.down * tiling_.side;
    const size_t left = tiles.begin % tiling_.across * tiling_.side;
    const size_t width = std::min(tiles.size() * tiling_.side, shape_.width.output - left);
    const Finish finish = destination.finish_at(0, 0, packed_ + sums_offset());
    for (size_t y = top; y < std::min(top + tiling_.side, shape_.height.output); ++y) {
      const size_t row =
          (band / tiling_.down * shape_.height.output + y) * shape_.width.output + left;
      kernels_->finish(
          finish, {lines + (y - top) * line_sums(), row, width, columns.begin, columns.size()});
      destination.complete({row, row + width}, columns);
    }
  }

  ConvShape shape_;
  const Microkernels* kernels_;
  const Winograd* kernel_;
  Tiling tiling_;
  sdk::Slot x_;
  Ending ending_;
  const int32_t* packed_ = nullptr;
  Split blocks_;
  Split columns_;
  size_t point_halves_ = 0;
  size_t point_sums_ = 0;
  Tasks tasks_;
};

}  // namespace

const Winograd* choose_winograd(const sdk::Host& host, const Target& target,
                                const sdk::Node& conv) {
  const ConvShape shape(conv);
  const auto fits = [](const ConvAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (!target.allows_winograd || conv.input(0).rank() != 4 || shape.groups != 1 ||
      !fits(shape.height) || !fits(shape.width) || !has_known_weights(conv)) {
    return nullptr;
  }
  const Winograd* best = nullptr;
  auto least = static_cast<double>(shape.output_pixels() * divide_up(3 * shape.channels, 2) * 3 *
                                   divide_up(shape.outputs, target.integers->lanes));
  for (const Winograd& kernel :
       std::span(target.integers->winograd, target.integers->winograd_count)) {
    const double cost = cost_of(target, shape, kernel);
    if (cost < least && is_exact(kernel, find_extremes(host, conv))) {
      least = cost;
      best = &kernel;
    }
  }
  return best;
}

void lower_winograd(sdk::StepBuilder& steps, const Target& target, Nodes chain,
                    const Winograd& kernel) {
  WinogradConv step(steps, target, chain, kernel);
  steps.add(std::string(kernel.name) + '+' + target.integers->gemm.name, DType::Int8, chain,
            std::move(step));
}

}  // namespace tenon::cpu::int8
