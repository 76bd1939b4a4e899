// MatMul, Conv, their 8-bit forms and ConvTranspose. Each gathers a panel of a few columns (of b,
// or of the inputs that a few output positions see) and multiplies rows (of a, or of the weights)
// by it. W is double, or uint64_t for every integer type: wrapping makes the sign irrelevant.
#include <algorithm>
#include <array>
#include <optional>

#include "kernel.hpp"
#include "levels.hpp"
#include "walk.hpp"
#include "window.hpp"

namespace tenon::reference {
namespace {

/// The columns of a panel, which is [depth][kColumns]. Their sums fit in registers.
constexpr int64_t kColumns = 16;

int64_t panels_for(int64_t columns) {
  return (columns + kColumns - 1) / kColumns;
}

template <typename W>
std::array<W, kColumns> row_times_panel(const W* row, const W* panel, int64_t depth, W start) {
  std::array<W, kColumns> sums;
  sums.fill(start);
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 16
    for (int64_t column = 0; column < kColumns; ++column) {
      sums[column] += row[k] * panel[k * kColumns + column];
    }
  }
  return sums;
}

/// Where a product's sums go.
class Results {
 public:
  explicit Results(const Node& node)
      : rescaler_(node.is_quantized() ? std::optional<Rescaler>(node) : std::nullopt) {}

  /// As Writer::write. The sums are of the columns or channels `column + i * column_step`.
  template <typename W>
  void write(const Call& call, int64_t first, int64_t stride, int64_t count, const W* sums,
             int64_t column, int64_t column_step) const {
    if (!rescaler_) {
      call.output<W>().write(first, stride, count, sums);
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      rescaler_->store(call, first + i * stride, column + i * column_step,
                       static_cast<uint64_t>(sums[i]));
    }
  }

 private:
  std::optional<Rescaler> rescaler_;
};

/// The matrices in the last two axes of an operand, after any transposition.
struct Matrices {
  Matrices(const Value& value, bool transposed) {
    const int64_t height = value.extent(value.rank() - 2);
    const int64_t width = value.extent(value.rank() - 1);
    rows = transposed ? width : height;
    columns = transposed ? height : width;
    row_stride = transposed ? 1 : width;
    column_stride = transposed ? width : 1;
  }

  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

template <typename W>
Kernel mat_mul(StepBuilder& steps, const Node& node) {
  const Matrices left(node.input(0), node.flag("transpose_a"));
  const Matrices right(node.input(1), node.flag("transpose_b"));
  const auto batch_shape = node.output().shape().first(node.output().rank() - 2);
  const Walk batches(batch_shape,
                     {strides_of(node.input(0).shape()), strides_of(node.input(1).shape())});
  const Results y(node);
  const ZeroPoints a_zero(node, 0);
  const ZeroPoints b_zeros(node, 1);
  const int64_t depth = left.columns;
  const int64_t panels = panels_for(right.columns);
  const WorkerScratch<W> room(steps, depth * (kColumns + 1));
  return [=, tasks = product(batch_shape) * panels](const Call& call) {
    const Reader<W> a = call.input<W>(0);
    const Reader<W> b = call.input<W>(1);
    call.parallel_for(tasks, left.rows * depth, [&](int64_t task, uint32_t worker) {
      const int64_t batch = task / panels;
      const Walk::Places origins = batches.run_at(batch, batch + 1).offsets;
      const int64_t first = task % panels * kColumns;
      const int64_t width = std::min(kColumns, right.columns - first);
      W* row = call.scratch(room, worker);
      W* panel = row + depth;
      std::fill_n(panel, depth * kColumns, 0);
      for (int64_t k = 0; k < depth; ++k) {
        b.read(origins[1] + k * right.row_stride + first * right.column_stride, right.column_stride,
               width, panel + k * kColumns);
      }
      for (int64_t column = 0; depth != 0 && column < width; ++column) {
        b_zeros.subtract(call, first + column, panel + column, depth, kColumns);
      }
      for (int64_t m = 0; m < left.rows; ++m) {
        a.read(origins[0] + m * left.row_stride, left.column_stride, depth, row);
        a_zero.subtract(call, 0, row, depth);
        y.write(call, (batch * left.rows + m) * right.columns + first, 1, width,
                row_times_panel<W>(row, panel, depth, 0).data(), first, 1);
      }
    });
  };
}

template <typename W>
class Convolution {
 public:
  Convolution(StepBuilder& steps, const Node& node)
      : input_(node.input(0), node.flag("channels_last")),
        output_(node.output(), node.flag("channels_last")),
        window_(node, node.input(1).shape().subspan(2)),
        transposed_(node.op() == Op::ConvTranspose),
        has_bias_(node.op() != Op::IntegerConv && !node.is_quantized() && node.has_input(2)),
        y_(node),
        x_zero_(node, 0),
        weight_zeros_(node, 1),
        groups_(node.integer("groups")),
        group_inputs_(input_.channels / groups_),
        group_outputs_(output_.channels / groups_),
        depth_(group_inputs_ * window_.taps()),
        room_(steps, depth_ * (kColumns + 1)) {}

  void operator()(const Call& call) const {
    const int64_t panels = panels_for(output_.positions);
    const int64_t tasks = output_.count * panels * groups_;
    call.parallel_for(tasks, depth_ * (group_outputs_ + kColumns),
                      [&](int64_t task, uint32_t worker) {
                        const int64_t first = task / groups_ % panels * kColumns;
                        const Tile tile{task / groups_ / panels, task % groups_, first,
                                        std::min(kColumns, output_.positions - first)};
                        compute(call, tile, call.scratch(room_, worker));
                      });
  }

 private:
  /// `width` output positions from `first`, for the output channels of one group.
  struct Tile {
    int64_t image;
    int64_t group;
    int64_t first;
    int64_t width;
  };

  void compute(const Call& call, const Tile& tile, W* filter) const {
    const Reader<W> weights = call.input<W>(1);
    W* panel = filter + depth_;
    gather_panel(call, tile, panel);
    for (int64_t member = 0; member < group_outputs_; ++member) {
      const int64_t channel = tile.group * group_outputs_ + member;
      const W bias = has_bias_ ? call.input<W>(2)[channel] : 0;
      read_filter(weights, tile.group, member, filter);
      weight_zeros_.subtract(call, channel, filter, depth_);
      y_.write(call, output_.offset(tile.image, channel, tile.first), output_.position_stride,
               tile.width, row_times_panel(filter, panel, depth_, bias).data(), channel, 0);
    }
  }

  /// A panel's rows, like a filter's elements, are [input channel][tap].
  void gather_panel(const Call& call, const Tile& tile, W* panel) const {
    const Reader<W> x = call.input<W>(0);
    const int64_t stride = window_.taps() * kColumns;
    std::fill_n(panel, depth_ * kColumns, 0);
    for (int64_t tap = 0; depth_ != 0 && tap < window_.taps(); ++tap) {
      for (int64_t column = 0; column < tile.width; ++column) {
        const int64_t source = window_.source(tile.first + column, tap);
        if (source >= 0) {
          W* channels = panel + tap * kColumns + column;
          x.read(input_.offset(tile.image, tile.group * group_inputs_, source),
                 input_.channel_stride, group_inputs_, channels, stride);
          x_zero_.subtract(call, 0, channels, group_inputs_, stride);
        }
      }
    }
  }

  void read_filter(const Reader<W>& weights, int64_t group, int64_t member, W* filter) const {
    if (!transposed_) {
      weights.read((group * group_outputs_ + member) * depth_, 1, depth_, filter);
      return;
    }
    const int64_t taps = window_.taps();
    const int64_t first = group * group_outputs_ * depth_ + member * taps;
    for (int64_t tap = 0; depth_ != 0 && tap < taps; ++tap) {
      weights.read(first + tap, group_outputs_ * taps, group_inputs_, filter + tap, taps);
    }
  }

  Images input_;
  Images output_;
  Window window_;
  bool transposed_;
  bool has_bias_;
  Results y_;
  ZeroPoints x_zero_;
  ZeroPoints weight_zeros_;
  int64_t groups_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  int64_t depth_;
  WorkerScratch<W> room_;
};

}  // namespace

Kernel mat_mul_kernel(StepBuilder& steps, const Node& node) {
  return is_float(node.input(0).dtype()) ? mat_mul<double>(steps, node)
                                         : mat_mul<uint64_t>(steps, node);
}

Kernel conv_kernel(StepBuilder& steps, const Node& node) {
  if (is_float(node.input(0).dtype())) {
    return Convolution<double>(steps, node);
  }
  return Convolution<uint64_t>(steps, node);
}

}  // namespace tenon::reference
