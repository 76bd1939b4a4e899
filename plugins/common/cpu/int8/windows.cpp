// 8-bit convolution. A task copies the rows of the input under a band of the result, with their
// padding, and the kernel reads each window where it lies in that copy.
//
// Input rows that are a stride apart are stored next to each other, in a plane. The window of every
// pixel is then one fixed step after the last, with a gap at the end of each line, as AMX needs.
#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "product.hpp"
#include "products.hpp"

namespace tenon::cpu::int8 {
namespace {

constexpr size_t kPieceBytes = 16;

/// How many taps lie side by side in the copy.
size_t adjacent_taps(const ConvShape& shape) {
  return shape.width.dilation == 1 ? shape.width.kernel : 1;
}

/// Segments as short as a first layer's would leave much of each step of the kernel empty, so each
/// window is gathered into one.
bool gathers(const ConvShape& shape) {
  return adjacent_taps(shape) * shape.group_channels() <= 24 &&
         adjacent_taps(shape) != shape.taps();
}

FilterLayout layout_of(const Target& target, const ConvShape& shape) {
  const size_t taps = gathers(shape) ? shape.taps() : adjacent_taps(shape);
  return {target.integers, shape.group_outputs(), shape.taps() / taps, taps,
          shape.group_channels()};
}

class Windows {
 public:
  Windows(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : shape_(chain[0]),
        x_(steps.read(chain[0].input(0))),
        product_(steps, target, chain, layout_of(target, shape_),
                 {shape_.groups, shape_.group_channels() * shape_.taps(), shape_.taps()}),
        pixel_bytes_(shape_.group_channels() * product_.layout().kernels->element_bytes),
        // Windows of one column have no use for the pixels between them.
        skip_(shape_.width.kernel == 1 ? shape_.width.stride : 1) {
    if (gathers(shape_)) {
      gathered_stride_ = round_up(product_.layout().column_bytes(), TENON_ALIGNMENT);
    }
    const size_t images = shape_.images * shape_.depth.output * shape_.groups;
    const size_t phases = std::min(shape_.height.stride, shape_.height.kernel);
    const Cuts cuts(target, product_.layout(), images, shape_.height.output * shape_.width.output,
                    gathered_stride_ + pixel_bytes_ * step() * phases * shape_.depth.kernel);
    lines_ = Split(shape_.height.output, 1, cuts.row_parts);
    spans_ =
        Split(shape_.width.output, product_.gemm().rows, divide_up(cuts.row_parts, lines_.parts()));
    columns_ = cuts.columns;
    pitch_ = round_up(pixels_under(spans_.largest()), step());
    plan_planes();
    const size_t pixels = lines_.largest() * spans_.largest();
    gathered_bytes_ = pixels * gathered_stride_ + TENON_ALIGNMENT;
    tasks_ = Tasks(steps, images * lines_.parts() * spans_.parts() * columns_.parts(), cuts.threads,
                   as_floats(staged_bytes_ + gathered_bytes_ + product_.scratch_bytes(pixels)));
  }

  std::string kernel() const {
    return std::string(gathered_stride_ != 0 ? "windows+" : "bands+") + product_.gemm().name;
  }

  void operator()(const sdk::Frame& frame) const {
    const auto* x = frame.data<const uint8_t>(x_);
    const Product::Bound bound = product_.bind(frame);
    tasks_.run(frame, [&](size_t task, float* scratch) {
      compute(bound, x, task, reinterpret_cast<std::byte*>(scratch));
    });
  }

 private:
  struct Plane {
    size_t tap_z;
    size_t tap_y;       ///< The first that reads it.
    size_t extra_rows;  ///< Beyond one for each line of the result.
    size_t offset;
  };

  /// From one window to the next, in stored pixels.
  size_t step() const { return shape_.width.stride / skip_; }

  size_t pixels_under(size_t windows) const {
    return (windows - 1) * step() + (shape_.width.kernel - 1) * shape_.width.dilation + 1;
  }

  void plan_planes() {
    const ConvAxis& height = shape_.height;
    const size_t row_bytes = pitch_ * pixel_bytes_;
    std::vector<std::pair<size_t, size_t>>
        places;  // A plane and a row in it, for each row of taps.
    for (size_t tap = 0; tap < shape_.depth.kernel * height.kernel; ++tap) {
      const size_t z = tap / height.kernel;
      const size_t y = tap % height.kernel;
      const auto distance = [&](const Plane& plane) { return (y - plane.tap_y) * height.dilation; };
      auto plane = std::ranges::find_if(planes_, [&](const Plane& other) {
        return other.tap_z == z && distance(other) % height.stride == 0 &&
               distance(other) / height.stride <= other.extra_rows + lines_.largest();
      });
      if (plane == planes_.end()) {
        plane = planes_.insert(plane, {z, y, 0, 0});
      }
      plane->extra_rows = distance(*plane) / height.stride;
      places.emplace_back(plane - planes_.begin(), plane->extra_rows);
    }
    for (Plane& plane : planes_) {
      plane.offset = staged_bytes_;
      staged_bytes_ += round_up((lines_.largest() + plane.extra_rows) * row_bytes, TENON_ALIGNMENT);
    }
    // A segment's padding reads on past its taps, and is multiplied by zeros.
    staged_bytes_ += round_up(product_.layout().words() * kWordBytes, TENON_ALIGNMENT);
    for (const auto& [plane, row] : places) {
      for (size_t x = 0; x < shape_.width.kernel; x += adjacent_taps(shape_)) {
        segments_.push_back(planes_[plane].offset + row * row_bytes +
                            x * shape_.width.dilation * pixel_bytes_);
      }
    }
  }

  void compute(const Product::Bound& bound, const uint8_t* x, size_t task,
               std::byte* scratch) const {
    const auto take = [&task](size_t count) { return std::exchange(task, task / count) % count; };
    const Range span = spans_[take(spans_.parts())];
    const Range lines = lines_[take(lines_.parts())];
    const Range columns = columns_[take(columns_.parts())];
    const size_t group = take(shape_.groups);
    const size_t first_line = task * shape_.height.output + lines.begin;
    for (const Plane& plane : planes_) {
      stage(x + group * shape_.group_channels(), plane, shape_.row(first_line), lines.size(), span,
            bound.destination.finish.x_zero, scratch + plane.offset);
    }
    // Several spans come only with single lines, so the result's rows are always consecutive.
    GemmCall call{.a = scratch,
                  .a_stride = step() * pixel_bytes_,
                  .rows = lines.size() * span.size(),
                  .line = span.size(),
                  .gap = pitch_ / step() - span.size(),
                  .segments = segments_.data(),
                  .segment_count = segments_.size()};
    if (gathered_stride_ != 0) {
      gather(call, scratch + staged_bytes_);
    }
    product_.multiply(bound, call,
                      {group, first_line * shape_.width.output + span.begin,
                       group * shape_.group_outputs(), columns},
                      scratch + staged_bytes_ + gathered_bytes_);
  }

  /// Copies each window of `call` into a row of its own, and points the call at those.
  void gather(GemmCall& call, std::byte* target) const {
    const size_t bytes = adjacent_taps(shape_) * pixel_bytes_;
    const auto copy = bytes <= kPieceBytes       ? copy_windows<1>
                      : bytes <= 2 * kPieceBytes ? copy_windows<2>
                                                 : copy_windows<3>;
    copy(call, bytes, target, gathered_stride_);
    call = plain_rows(target, gathered_stride_, call.rows);
  }

  /// Moves whole pieces, whose surplus the next segment overwrites.
  template <size_t Pieces>
  static void copy_windows(const GemmCall call, size_t bytes, std::byte* target, size_t stride) {
    const std::byte* window = call.a;
    for (size_t row = 0; row < call.rows; row += call.line, window += call.gap * call.a_stride) {
      for (size_t i = 0; i < call.line; ++i, window += call.a_stride, target += stride) {
        for (size_t segment = 0; segment < call.segment_count; ++segment) {
          std::memcpy(target + segment * bytes, window + call.segments[segment],
                      Pieces * kPieceBytes);
        }
      }
    }
  }

  void stage(const uint8_t* x, const Plane& plane, const ConvRow& first, size_t lines, Range span,
             int32_t zero, std::byte* target) const {
    const size_t pixels = pixels_under(span.size());
    const ptrdiff_t left = shape_.width.position(span.begin, 0);
    const Range inside = steps_inside(left, skip_, pixels, shape_.width.input);
    const size_t channels = shape_.group_channels();
    const bool is_one_run = skip_ == 1 && shape_.groups == 1;
    const auto z = static_cast<size_t>(shape_.depth.position(first.z, plane.tap_z));
    for (size_t row = 0; row < lines + plane.extra_rows; ++row, target += pitch_ * pixel_bytes_) {
      const auto y = static_cast<size_t>(shape_.height.position(first.y + row, plane.tap_y));
      if (z >= shape_.depth.input || y >= shape_.height.input || inside.size() == 0) {
        pad(target, {0, pixels}, zero);
        continue;
      }
      const size_t pixel =
          shape_.input_pixel(first.image, z, y) + static_cast<size_t>(left) + inside.begin * skip_;
      pad(target, {0, inside.begin}, zero);
      product_.layout().kernels->stage({x + pixel * shape_.channels, skip_ * shape_.channels,
                                        target + inside.begin * pixel_bytes_, pixel_bytes_,
                                        is_one_run ? 1 : inside.size(),
                                        is_one_run ? inside.size() * channels : channels});
      pad(target, {inside.end, pixels}, zero);
    }
  }

  void pad(std::byte* row, Range pixels, int32_t zero) const {
    std::byte* first = row + pixels.begin * pixel_bytes_;
    if (zero == 0 || product_.layout().kernels->element_bytes == 1) {
      std::fill_n(first, pixels.size() * pixel_bytes_, static_cast<std::byte>(zero));
    } else {
      std::fill_n(reinterpret_cast<int16_t*>(first), pixels.size() * shape_.group_channels(),
                  static_cast<int16_t>(zero));
    }
  }

  ConvShape shape_;
  sdk::Slot x_;
  Product product_;
  size_t pixel_bytes_;  ///< Of one group, as stored.
  size_t skip_;         ///< From one stored pixel to the next, in the input.
  Split lines_;
  Split spans_;
  Split columns_;
  size_t pitch_ = 0;  ///< Pixels in a stored row.
  std::vector<Plane> planes_;
  std::vector<size_t> segments_;
  size_t staged_bytes_ = 0;
  size_t gathered_stride_ = 0;  ///< 0 if the windows are read where they are.
  size_t gathered_bytes_ = 0;
  Tasks tasks_;
};

}  // namespace

void lower_windows(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  Windows step(steps, target, chain);
  std::string kernel = step.kernel();
  steps.add(std::move(kernel), DType::Int8, chain, std::move(step));
}

}  // namespace tenon::cpu::int8
