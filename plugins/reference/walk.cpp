#include "walk.hpp"

#include <string>

namespace tenon::reference {

Extents to_extents(std::span<const int64_t> list) {
  return {list.begin(), list.end()};
}

Extents strides_of(std::span<const int64_t> shape) {
  Extents strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return strides;
}

int64_t checked_index(int64_t index, int64_t extent) {
  if (index >= -extent && index < extent) {
    return index < 0 ? index + extent : index;
  }
  const std::string range = extent == 0 ? "the axis is empty"
                                        : "it must be from " + std::to_string(-extent) + " to " +
                                              std::to_string(extent - 1);
  throw Error(TENON_INVALID, "the index " + std::to_string(index) + " is out of range: " + range);
}

Lines::Lines(const Value& value, int64_t axis)
    : length(value.extent(axis)),
      stride(product(value.shape().subspan(axis + 1))),
      count(product(value.shape().first(axis)) * stride) {}

Walk::Walk(std::span<const int64_t> shape, const std::vector<Extents>& strides)
    : count_(product(shape)) {
  for (size_t a = shape.size(); a-- > 0;) {
    if (shape[a] == 1) {
      continue;
    }
    Axis axis{shape[a], {}};
    bool merges = !axes_.empty();
    for (size_t k = 0; k < strides.size(); ++k) {
      axis.strides[k] = strides[k][a];
      merges = merges && axis.strides[k] == axes_.back().strides[k] * axes_.back().extent;
    }
    if (merges) {
      axes_.back().extent *= axis.extent;
    } else {
      axes_.push_back(axis);
    }
  }
  if (axes_.empty()) {
    axes_.push_back({1, {}});
  }
}

Walk::Run Walk::run_at(int64_t position, int64_t end) const {
  const Axis& inner = axes_.front();
  const int64_t left_in_row = inner.extent - position % inner.extent;
  Run run{position, std::min({left_in_row, end - position, kLongestRun}), {}, inner.strides};
  for (const Axis& axis : axes_) {
    const int64_t coordinate = position % axis.extent;
    position /= axis.extent;
    for (size_t k = 0; k < run.offsets.size(); ++k) {
      run.offsets[k] += coordinate * axis.strides[k];
    }
  }
  return run;
}

Walk broadcast_walk(const Node& node) {
  std::vector<Extents> strides;
  strides.reserve(node.input_count());
  for (size_t i = 0; i < node.input_count(); ++i) {
    strides.push_back(strides_of(node.input(i).shape()));
  }
  return {node.output().shape(), strides};
}

void remap(const Call& call, const std::vector<Extents>& sources, const Extents& strides,
           uint64_t fill) {
  const Reader<uint64_t> x = call.input_bits(0);
  const Writer<uint64_t> y = call.output_bits();
  if (sources.empty()) {
    y.set(0, x[0]);
    return;
  }
  const Extents& columns = sources.back();
  const int64_t width = std::ssize(columns);
  int64_t rows = 1;
  for (size_t axis = 0; axis + 1 < sources.size(); ++axis) {
    rows *= std::ssize(sources[axis]);
  }
  call.parallel_for(rows, width, [&](int64_t row, uint32_t) {
    int64_t offset = 0;
    bool has_source = true;
    int64_t rest = row;
    for (size_t axis = sources.size() - 1; axis-- > 0;) {
      const int64_t source = sources[axis][rest % std::ssize(sources[axis])];
      rest /= std::ssize(sources[axis]);
      has_source = has_source && source != kNoSource;
      offset += source * strides[axis];
    }
    for (int64_t column = 0; column < width; ++column) {
      const bool inside = has_source && columns[column] != kNoSource;
      y.set(row * width + column, inside ? x[offset + columns[column]] : fill);
    }
  });
}

}  // namespace tenon::reference
