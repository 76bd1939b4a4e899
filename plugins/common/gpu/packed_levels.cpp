#include "packed_levels.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "level_epilogue.hpp"
#include "weights.hpp"

namespace tenon::gpu {
namespace {

/// Scales and zero points are no constants with an id, so a packing's format holds them in full.
std::string spell_out(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) {
    text += static_cast<char>('a' + std::to_integer<int>(byte >> 4));
    text += static_cast<char>('a' + std::to_integer<int>(byte) % 16);
  }
  return text;
}

/// What makes a type's levels int8.
int32_t shift_of(DType dtype) {
  return dtype == DType::UInt8 ? -128 : 0;
}

/// Term k of a column is channel k % channels of tap k / channels, and taps are adjacent.
struct Layout {
  explicit Layout(const sdk::Node& product)
      : Layout(product.op() == Op::Conv || product.op() == Op::IntegerConv
                   ? filters_of(product)
                   : right_operand_of(product)) {}

  explicit Layout(const Matrices& source)
      : matrices(source.count),
        depth(source.rows.extent),
        columns(source.columns.extent),
        channels(source.rows.inner != 0 ? source.rows.inner : depth),
        column_step(source.columns.stride),
        channel_step(source.rows.stride) {}

  int64_t width() const { return round_up(columns, 4); }
  int64_t words() const { return divide_up(depth, 4); }
  int64_t packed_size() const { return (words() + 1) * width(); }

  int64_t matrices;
  int64_t depth;
  int64_t columns;
  int64_t channels;
  int64_t column_step;
  int64_t channel_step;
};

/// `packed` is zeroed.
void pack_matrix(const sdk::Value& b, const Layout& layout, int64_t matrix, uint32_t* packed) {
  const int32_t shift = shift_of(b.dtype());
  const int64_t width = layout.width();
  uint32_t* sums = packed + layout.words() * width;
  // A band of columns stays in the cache, whichever way the source lies.
  constexpr int64_t kBand = 64;
  for (int64_t first = 0; first < layout.columns; first += kBand) {
    const int64_t last = std::min(first + kBand, layout.columns);
    for (int64_t k = 0; k < layout.depth; ++k) {
      const int64_t origin = matrix * layout.depth * layout.columns +
                             k % layout.channels * layout.channel_step + k / layout.channels;
      for (int64_t column = first; column < last; ++column) {
        const auto level =
            static_cast<uint32_t>(level_at(b, origin + column * layout.column_step) + shift);
        packed[k / 4 * width + column] |= (level & 255) << (k % 4 * 8);
        sums[column] += level;
      }
    }
  }
}

}  // namespace

std::vector<int32_t> known_zero_points(const sdk::Node& product, size_t factor) {
  if (const tenon_quantization* meaning = product.input_quantization(factor)) {
    return {meaning->zero_points, meaning->zero_points + meaning->count};
  }
  if (!product.has_input(2 + factor)) {
    return {0};
  }
  const sdk::Value input = product.input(2 + factor);
  std::vector<int32_t> zeros(input.is_constant() ? input.count() : 0);
  for (int64_t i = 0; i < std::ssize(zeros); ++i) {
    zeros[i] = level_at(input, i);
  }
  return zeros;
}

ZeroPoint::ZeroPoint(Builder& builder, const sdk::Node& product, size_t factor) {
  const std::vector<int32_t> zeros = known_zero_points(product, factor);
  if (zeros.empty()) {
    slot = builder.read(product.input(2 + factor));
  } else if (std::ranges::count(zeros, zeros[0]) == std::ssize(zeros)) {
    offset = zeros[0];
  } else {
    const std::vector<uint8_t> bits(zeros.begin(), zeros.end());
    slot = upload(builder, product.input(factor).dtype(), std::as_bytes(std::span(bits)));
  }
  step = slot.count > 1 ? 1 : 0;
}

double PackedLevels::bytes(const sdk::Node& product) {
  const Layout layout(product);
  return 4.0 * static_cast<double>(layout.packed_size()) * static_cast<double>(layout.matrices);
}

PackedLevels::PackedLevels(Builder& builder, const sdk::Node& product) : zero(builder, product, 1) {
  const sdk::Value b = product.input(1);
  const Layout layout(product);
  const int64_t count = layout.matrices * layout.packed_size();
  zero.offset += shift_of(b.dtype());
  if (!b.is_constant()) {
    slot = builder.scratch(DType::UInt32, count);
    const int64_t items = layout.matrices * layout.width();
    preparation.push_back(Dispatch::per_item({"pack_levels", "pack_levels"}, items)
                              .read(builder.read(b))
                              .write(slot)
                              .ints({layout.depth, layout.columns, layout.channels, items})
                              .ints({layout.column_step, layout.channel_step}));
    return;
  }
  std::string format = "words of " + short_name(b.dtype());
  for (const int64_t size :
       {layout.depth, layout.columns, layout.channels, layout.column_step, layout.channel_step}) {
    format += " " + std::to_string(size);
  }
  slot = builder.pack({&b, 1}, format, DType::UInt32, count, [&](void* packed) {
    for (int64_t matrix = 0; matrix < layout.matrices; ++matrix) {
      pack_matrix(b, layout, matrix,
                  static_cast<uint32_t*>(packed) + matrix * layout.packed_size());
    }
  });
}

Slot pack_depthwise_levels(Builder& builder, const sdk::Node& product) {
  const sdk::Value weights = product.input(1);
  const std::vector<int32_t> zeros = known_zero_points(product, 1);
  const int64_t channels = weights.extent(0);
  const int64_t taps = weights.count() / channels;
  const int64_t width = round_up(channels, 4);
  const std::string format = "centered taps of " + short_name(weights.dtype()) + " " +
                             std::to_string(taps) + " " +
                             spell_out(std::as_bytes(std::span(zeros)));
  return builder.pack({&weights, 1}, format, DType::Int16, taps * width, [&](void* packed) {
    for (int64_t i = 0; i < weights.count(); ++i) {
      const int64_t channel = i / taps;
      static_cast<int16_t*>(packed)[i % taps * width + channel] =
          static_cast<int16_t>(level_at(weights, i) - zeros[zeros.size() == 1 ? 0 : channel]);
    }
  });
}

Slot upload(Builder& builder, DType dtype, std::span<const std::byte> bytes) {
  return builder.pack({}, "bytes " + spell_out(bytes), dtype,
                      static_cast<int64_t>(bytes.size() / size_of(dtype)),
                      [&](void* packed) { std::memcpy(packed, bytes.data(), bytes.size()); });
}

}  // namespace tenon::gpu
