// Transpose, Slice, Expand, Concat and Pad: each fills its result with strided copies.
#include <algorithm>
#include <utility>

#include "families.hpp"
#include "strided_copy.hpp"

namespace tenon::cpu::vector {
namespace {

/// Collects the copies that between them write each element of a node's result once.
class Copies {
 public:
  Copies(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node)
      : steps_(steps),
        kernels_(kernels),
        node_(node),
        element_size_(size_of(node.output().dtype())),
        y_strides_(dense_strides(node.output().shape(), element_size_)) {}

  Strides strides_of(const sdk::Value& x) const { return dense_strides(x.shape(), element_size_); }
  ptrdiff_t y_stride(size_t axis) const { return y_strides_[axis]; }

  /// Fills a box of the result. Offsets and strides count bytes. A null slot stands for a zero.
  void add(std::span<const int64_t> extents, sdk::Slot x, const Strides& x_strides,
           ptrdiff_t x_offset = 0, ptrdiff_t y_offset = 0) {
    if (std::ranges::find(extents, 0) != extents.end()) {
      return;
    }
    StridedCopy::Axes axes;
    axes.reserve(extents.size() + 3);
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      axes.push_back({static_cast<size_t>(extents[axis]), {x_strides[axis], y_strides_[axis]}});
    }
    parts_.push_back({x, x_offset, y_offset, {kernels_, std::move(axes), element_size_}});
  }

  void finish() && {
    size_t units = 0;
    double nanoseconds = 0;
    for (const Part& part : parts_) {
      units = std::max(units, part.copy.blocks());
      nanoseconds += part.copy.nanoseconds();
    }
    const Work work(steps_.host(), units, nanoseconds);
    const sdk::Slot y = steps_.write(node_.output());
    add_step(steps_, node_, node_.output().dtype(), kernels_.instruction_set,
             [parts = std::move(parts_), work, units, y](const sdk::Frame& frame) {
               // A task takes the same share of every part, and so writes one region of y.
               work.run(frame.host(), [&](size_t begin, size_t end, uint32_t /*worker*/) {
                 for (const Part& part : parts) {
                   part.run(frame, frame.data<std::byte>(y), begin, end, units);
                 }
               });
             });
  }

 private:
  struct Part {
    sdk::Slot x;
    ptrdiff_t x_offset;
    ptrdiff_t y_offset;
    StridedCopy copy;

    void run(const sdk::Frame& frame, std::byte* y, size_t begin, size_t end, size_t units) const {
      alignas(8) static constexpr std::array<std::byte, 8> kZero{};
      const auto* source = x.index != 0 ? frame.data<const std::byte>(x) : kZero.data();
      const size_t blocks = copy.blocks();
      copy.run(source + x_offset, y + y_offset, begin == 0 ? 0 : begin * blocks / units,
               end == units ? blocks : end * blocks / units);
    }
  };

  sdk::StepBuilder& steps_;
  const Kernels& kernels_;
  const sdk::Node& node_;
  size_t element_size_;
  Strides y_strides_;
  std::vector<Part> parts_;
};

/// Positions along one axis of a padded tensor whose sources are evenly spaced.
struct Segment {
  int64_t position;
  int64_t length;
  int64_t source;
  int64_t step;
};

/// More boxes than this come only from pads that go round their axes many times.
constexpr size_t kMaxPadBoxes = 4096;

Segment segment_at(std::string_view mode, int64_t extent, int64_t before, int64_t position,
                   int64_t total) {
  const int64_t offset = position - before;
  const auto modulo = [offset](int64_t period) { return (offset % period + period) % period; };
  Segment segment{};
  if (extent == 1) {
    segment = {position, total, 0, 0};
  } else if (offset == 0) {
    segment = {position, extent, 0, 1};
  } else if (mode == "edge") {
    segment =
        offset < 0 ? Segment{position, -offset, 0, 0} : Segment{position, total, extent - 1, 0};
  } else if (mode == "wrap") {
    segment = {position, extent - modulo(extent), modulo(extent), 1};
  } else {
    const int64_t period = 2 * (extent - 1);
    const int64_t phase = modulo(period);
    segment = phase < extent ? Segment{position, extent - phase, phase, 1}
                             : Segment{position, period - phase, period - phase, -1};
  }
  segment.length = std::min(segment.length, total - position);
  return segment;
}

/// Stops soon after kMaxPadBoxes.
std::vector<Segment> pad_segments(const sdk::Node& node, size_t axis) {
  const int64_t total = node.output().extent(axis);
  const std::string_view mode = node.text("mode");
  const int64_t before = node.integers("pads")[axis];
  std::vector<Segment> segments;
  for (int64_t position = 0; position < total && segments.size() <= kMaxPadBoxes;) {
    segments.push_back(segment_at(mode, node.input(0).extent(axis), before, position, total));
    position += segments.back().length;
  }
  return segments;
}

/// One box for each choice of a segment along every axis.
void pad_from_input(Copies& copies, const sdk::Node& node, sdk::Slot x) {
  const size_t rank = node.output().rank();
  std::vector<std::vector<Segment>> segments;
  size_t boxes = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    segments.push_back(pad_segments(node, axis));
    boxes *= segments.back().size();
  }
  const Strides dense = copies.strides_of(node.input(0));
  std::vector<int64_t> extents(rank);
  for (size_t box = 0; box < boxes; ++box) {
    Strides strides{};
    ptrdiff_t x_offset = 0;
    ptrdiff_t y_offset = 0;
    size_t rest = box;
    for (size_t axis = rank; axis-- > 0;) {
      const Segment& segment = segments[axis][rest % segments[axis].size()];
      rest /= segments[axis].size();
      extents[axis] = segment.length;
      strides[axis] = segment.step * dense[axis];
      x_offset += segment.source * dense[axis];
      y_offset += segment.position * copies.y_stride(axis);
    }
    copies.add(extents, x, strides, x_offset, y_offset);
  }
}

/// Peels the two borders off each axis in turn, which leaves the place of x.
void pad_with_constant(Copies& copies, const sdk::Node& node, sdk::Slot x, sdk::Slot fill) {
  const auto pads = node.integers("pads");
  const sdk::Value input = node.input(0);
  std::vector<int64_t> extents(node.output().shape().begin(), node.output().shape().end());
  ptrdiff_t y_offset = 0;
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    extents[axis] = pads[axis];
    copies.add(extents, fill, {}, 0, y_offset);
    y_offset += pads[axis] * copies.y_stride(axis);
    extents[axis] = pads[input.rank() + axis];
    copies.add(extents, fill, {}, 0, y_offset + input.extent(axis) * copies.y_stride(axis));
    extents[axis] = input.extent(axis);
  }
  copies.add(extents, x, copies.strides_of(input), 0, y_offset);
}

}  // namespace

void lower_transpose(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  Copies copies(steps, kernels, node);
  const Strides dense = copies.strides_of(node.input(0));
  const auto permutation = node.integers("permutation");
  Strides strides{};
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    strides[axis] = dense[static_cast<size_t>(permutation[axis])];
  }
  copies.add(node.output().shape(), steps.read(node.input(0)), strides);
  std::move(copies).finish();
}

void lower_slice(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  Copies copies(steps, kernels, node);
  const auto starts = node.integers("starts");
  const auto increments = node.integers("steps");
  Strides strides = copies.strides_of(node.input(0));
  ptrdiff_t offset = 0;
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    offset += starts[axis] * strides[axis];
    // A step that is never taken may be large enough to overflow.
    strides[axis] *= node.output().extent(axis) > 1 ? increments[axis] : 0;
  }
  copies.add(node.output().shape(), steps.read(node.input(0)), strides, offset);
  std::move(copies).finish();
}

void lower_expand(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  Copies copies(steps, kernels, node);
  const sdk::Value x = node.input(0);
  copies.add(node.output().shape(), steps.read(x),
             broadcast_strides(x.shape(), size_of(x.dtype())));
  std::move(copies).finish();
}

void lower_concat(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  Copies copies(steps, kernels, node);
  const auto axis = static_cast<size_t>(node.integer("axis"));
  ptrdiff_t y_offset = 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const sdk::Value part = node.input(i);
    copies.add(part.shape(), steps.read(part), copies.strides_of(part), 0, y_offset);
    y_offset += part.extent(axis) * copies.y_stride(axis);
  }
  std::move(copies).finish();
}

sdk::Answer supports_pad(const sdk::Node& node) {
  if (node.text("mode") == "constant" || node.output().count() == 0) {
    return sdk::accept();
  }
  if (node.input(0).count() == 0) {
    return sdk::decline("an empty tensor has no elements to pad with");
  }
  size_t boxes = 1;
  for (size_t axis = 0; axis < node.output().rank(); ++axis) {
    boxes *= pad_segments(node, axis).size();
    if (boxes > kMaxPadBoxes) {
      return sdk::decline("the pads repeat the tensor thousands of times");
    }
  }
  return sdk::accept();
}

void lower_pad(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  Copies copies(steps, kernels, node);
  const sdk::Slot x = steps.read(node.input(0));
  if (node.text("mode") == "constant") {
    pad_with_constant(copies, node, x, steps.read_optional(node, 1));
  } else {
    pad_from_input(copies, node, x);
  }
  std::move(copies).finish();
}

}  // namespace tenon::cpu::vector
