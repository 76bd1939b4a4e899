#include "narrow_conv.hpp"

namespace tenon::cpu {

template <typename T>
void NarrowConv<T>::compute(Range rows, Range windows, T* scratch) const {
  const size_t height = shape_.height.output;
  const size_t width = shape_.width.output;
  const Range whole_rows = shape_.height.whole_windows();
  const Range whole_windows = shape_.width.whole_windows();
  for (size_t row = rows.begin; row < rows.end;) {
    const size_t count = std::min(alike_from(row % height, whole_rows), rows.end - row);
    for (size_t window = windows.begin; window < windows.end;) {
      const size_t end = std::min(window + alike_from(window, whole_windows), windows.end);
      compute_patch({row, row + count}, {window, end}, reinterpret_cast<GemmSegment*>(scratch));
      window = end;
    }
    row += count;
  }
  if (windows.size() == width) {
    output_.apply_links({rows.begin * width, rows.end * width}, {0, shape_.outputs});
    return;
  }
  for (size_t row = rows.begin; row < rows.end; ++row) {
    output_.apply_links({row * width + windows.begin, row * width + windows.end},
                        {0, shape_.outputs});
  }
}

/// For pixels that all have the same taps inside the input.
template <typename T>
void NarrowConv<T>::compute_patch(Range rows, Range windows, GemmSegment* segments) const {
  GemmCall<T> call{};
  const T* x = describe_window(shape_.row(rows.begin), windows.begin, segments, call);
  const size_t step = call.segment_count == 0 ? 0 : shape_.channels;
  const size_t x_across = shape_.width.stride * step;
  const size_t x_down = shape_.height.stride * shape_.width.input * step;
  const size_t width = shape_.width.output;
  const size_t first = rows.begin * width + windows.begin;

  const bool goes_down = windows.size() < std::min(rows.size(), panels_.kernel->rows);
  call.rows = goes_down ? rows.size() : windows.size();
  call.a_stride = goes_down ? x_down : x_across;
  call.c_stride = output_.stride * (goes_down ? width : 1);
  for (size_t line = 0; line < (goes_down ? windows.size() : rows.size()); ++line) {
    compute_line(x + line * (goes_down ? x_across : x_down), first + line * (goes_down ? 1 : width),
                 call);
  }
}

/// Sets the segments and depth of `call`, and returns the window's first pixel inside the input.
template <typename T>
const T* NarrowConv<T>::describe_window(const ConvRow& row, size_t window, GemmSegment* segments,
                                        GemmCall<T>& call) const {
  const Range along_z = shape_.depth.taps_inside(row.z);
  const Range along_y = shape_.height.taps_inside(row.y);
  const Range along_x = shape_.width.taps_inside(window);
  const size_t channels = shape_.group_channels();
  const size_t joined = shape_.has_adjacent_taps() ? along_x.size() : 1;
  call.segments = segments;
  call.depth = joined * channels;
  size_t first = 0;
  for (size_t z = along_z.begin; z < along_z.end; ++z) {
    for (size_t y = along_y.begin; y < along_y.end; ++y) {
      const size_t start = shape_.input_pixel(row.image, shape_.depth.position(row.z, z),
                                              shape_.height.position(row.y, y));
      for (size_t x = along_x.begin; x < along_x.end; x += joined) {
        const size_t offset = (start + shape_.width.position(window, x)) * shape_.channels;
        const size_t tap = (z * shape_.height.kernel + y) * shape_.width.kernel + x;
        first = call.segment_count == 0 ? offset : first;
        segments[call.segment_count++] = {offset - first, tap * channels};
      }
    }
  }
  return x_ + first;
}

template <typename T>
void NarrowConv<T>::compute_line(const T* x, size_t pixel, GemmCall<T>& call) const {
  const size_t channels = call.segment_count == 0 ? 0 : shape_.group_channels();
  for (size_t group = 0; group < shape_.groups; ++group) {
    call.a = x + group * channels;
    for (size_t column = 0; column < panels_.columns; column += call.columns) {
      const size_t channel = group * panels_.columns + column;
      call.b = weights_ + group * panels_.size() + panels_.offset(0, column);
      call.c = output_.at(pixel, channel);
      call.columns = std::min(panels_.kernel->columns, panels_.columns - column);
      call.finish = output_.finish_at(pixel, channel);
      panels_.kernel->run(call);
    }
  }
}

TENON_INSTANTIATE_FOR_ELEMENTS(NarrowConv);

}  // namespace tenon::cpu
