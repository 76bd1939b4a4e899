#include "filters.hpp"

#include <algorithm>
#include <string>

#include "corrections.hpp"
#include "zero_points.hpp"

namespace tenon::cpu::int8 {
namespace {

/// Packs `count` columns as one panel. weight(column, tap, channel) gives the elements.
template <typename T, size_t PieceBytes, typename Weight>
void pack_pieces(const FilterLayout& layout, size_t count, std::byte* panel, int32_t* sums,
                 const Weight& weight) {
  constexpr size_t kInPiece = PieceBytes / sizeof(T);
  const size_t width = round_up(count, layout.kernels->lanes) * kInPiece;
  const size_t pieces = layout.words() * kWordBytes / PieceBytes;
  const size_t channels = layout.channels;
  std::fill_n(panel, width / kInPiece * layout.column_bytes(), std::byte{0});
  for (size_t column = 0; column < count; ++column) {
    uint32_t sum = 0;
    for (size_t tap = 0; tap < layout.segments * layout.segment_taps; ++tap) {
      T* segment = reinterpret_cast<T*>(panel) + tap / layout.segment_taps * pieces * width +
                   column * kInPiece;
      size_t k = tap % layout.segment_taps * channels;
      for (size_t channel = 0; channel < channels; ++channel, ++k) {
        const int32_t value = weight(column, tap, channel);
        segment[k / kInPiece * width + k % kInPiece] = static_cast<T>(value);
        sum += static_cast<uint32_t>(value);
      }
    }
    sums[column] = static_cast<int32_t>(sum);
  }
  if (layout.kernels->pairing == Pairing::Corrected) {
    T* const end = reinterpret_cast<T*>(panel) + layout.segments * pieces * width;
    for (T* pair = reinterpret_cast<T*>(panel); pair != end; pair += 2) {
      pair[1] = may_saturate(pair[0], pair[1]) ? T{0} : pair[1];
    }
  }
}

template <typename Weight>
void pack_panel(const FilterLayout& layout, size_t count, std::byte* panel, int32_t* sums,
                const Weight& weight) {
  const size_t piece = layout.kernels->gemm.piece_bytes;
  auto pack = piece == 2 ? pack_pieces<int16_t, 2, Weight> : pack_pieces<int16_t, 4, Weight>;
  if (layout.kernels->element_bytes == 1) {
    pack = piece == 2   ? pack_pieces<int8_t, 2, Weight>
           : piece == 4 ? pack_pieces<int8_t, 4, Weight>
                        : pack_pieces<int8_t, 8, Weight>;
  }
  pack(layout, count, panel, sums, weight);
}

}  // namespace

std::string format_of(const sdk::Value& value, const FilterLayout& layout,
                      const FilterSource& source) {
  std::string format =
      std::string(layout.kernels->gemm.name) + ' ' + std::string(name_of(value.dtype()));
  for (const size_t number :
       {layout.columns, layout.segments, layout.segment_taps, layout.channels,
        size_t{layout.has_ones}, source.column_stride, source.channel_stride}) {
    format.append(" ").append(std::to_string(number));
  }
  return format;
}

Filters::Filters(sdk::StepBuilder& steps, const sdk::Value& value, const FilterLayout& layout,
                 const FilterSource& source)
    : layout_(layout), source_(source), dtype_(value.dtype()) {
  const size_t bytes = source.matrices * layout.bytes();
  if (!value.is_constant()) {
    unpacked_ = steps.read(value);
    scratch_ = steps.scratch(bytes);
    return;
  }
  if (layout.kernels->pairing == Pairing::Corrected) {
    corrections_ = pack_corrections(steps.host(), value, layout, source);
  }
  const std::string format = format_of(value, layout, source);
  constant_ = steps.host().pack<std::byte>({&value, 1}, format, bytes, [&](std::byte* packed) {
    fill(steps.host(), value.data(), packed);
  });
}

const std::byte* Filters::get(const sdk::Frame& frame) const {
  auto* scratch = frame.data<std::byte>(scratch_);
  if (scratch == nullptr) {
    return constant_;
  }
  fill(frame.host(), frame.data<const void>(unpacked_), scratch);
  return scratch;
}

Corrections Filters::corrections_at(size_t matrix, size_t column) const {
  Corrections corrections = corrections_;
  if (corrections.starts != nullptr) {
    const size_t lanes = layout_.kernels->lanes;
    corrections.starts += matrix * divide_up(layout_.columns, lanes) + column / lanes;
  }
  return corrections;
}

void Filters::fill(const sdk::Host& host, const void* data, std::byte* packed) const {
  const size_t width = layout_.kernels->gemm.columns;
  const size_t panels = divide_up(layout_.columns, width);
  const size_t count = layout_.columns * layout_.segments * layout_.segment_taps * layout_.channels;
  host.parallel_for(source_.matrices * panels, [&](size_t part, size_t /*worker*/) {
    const size_t first = part % panels * width;
    std::byte* matrix = packed + part / panels * layout_.bytes();
    const SignedBytes weights(
        static_cast<const uint8_t*>(data) + part / panels * count + first * source_.column_stride,
        dtype_);
    pack_panel(
        layout_, std::min(width, layout_.columns - first), matrix + first * layout_.column_bytes(),
        reinterpret_cast<int32_t*>(matrix + layout_.panels_bytes()) + first,
        [weights, source = source_](size_t column, size_t tap, size_t channel) {
          return weights[column * source.column_stride + channel * source.channel_stride + tap];
        });
    if (first == 0 && layout_.has_ones) {
      int32_t depth = 0;
      pack_panel(layout_, 1, matrix + layout_.ones_offset(), &depth,
                 [](size_t, size_t, size_t) { return 1; });
    }
  });
}

}  // namespace tenon::cpu::int8
