#include "weights.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "half_range.hpp"

namespace tenon::gpu {
namespace {

std::string describe(const MatrixAxis& axis) {
  std::string text;
  for (const int64_t number : {axis.extent, axis.stride, axis.inner, axis.outer_stride}) {
    text += " " + std::to_string(number);
  }
  return text;
}

template <typename T>
void fill(sdk::Host host, const Matrices& matrices, T* packed) {
  // Transposed weights are read down their columns, a cache line's worth at a time.
  constexpr int64_t kBand = 16;
  const auto& [value, count, rows, columns] = matrices;
  const int64_t bands = divide_up(rows.extent, kBand);
  const int64_t pitch = round_up(columns.extent, 4);
  const float* floats = value.dtype() == DType::Float32 ? value.data<float>() : nullptr;
  host.parallel_for(count * bands, [&](size_t task, uint32_t /*worker*/) {
    const int64_t matrix = static_cast<int64_t>(task) / bands;
    const int64_t first = static_cast<int64_t>(task) % bands * kBand;
    const int64_t height = std::min(kBand, rows.extent - first);
    std::array<int64_t, kBand> starts{};
    for (int64_t i = 0; i < height; ++i) {
      starts[i] = matrix * rows.extent * columns.extent + rows.offset(first + i);
    }
    T* band = packed + matrix * matrices.padded_size() + first * pitch;
    for (int64_t column = 0; column < columns.extent; ++column) {
      const int64_t offset = columns.offset(column);
      for (int64_t i = 0; i < height; ++i) {
        const int64_t index = starts[i] + offset;
        band[i * pitch + column] =
            T(floats != nullptr ? floats[index] : real_element(value, index));
      }
    }
  });
}

bool may_narrow(Builder& builder, const sdk::Node& node, const sdk::Value& weights) {
  if (!builder.permits_half(node.output()) || weights.dtype() == DType::BFloat16) {
    return false;
  }
  return half_fit(builder.host(), weights) == HalfFit::Modest;
}

Weights rearrange_in_each_run(Builder& builder, const Matrices& matrices) {
  const auto& [value, count, rows, columns] = matrices;
  const Slot source = builder.read(value);
  if (source.dtype != DType::BFloat16 && rows.inner == 0 && columns.inner == 0 &&
      columns.stride == 1 && rows.stride == columns.extent &&
      matrices.padded_size() == rows.extent * columns.extent) {
    return {source, false, {}};
  }
  const Slot slot =
      builder.scratch(source.dtype == DType::Float16 ? DType::Float16 : DType::Float32,
                      count * matrices.padded_size());
  if (slot.count == 0) {
    return {slot, false, {}};
  }
  Dispatch dispatch = Dispatch::per_item({"pad_matrices", "pad_matrices"}, slot.count / 4);
  dispatch.read(source).write(slot).integer(slot.count / 4);
  for (const MatrixAxis& axis : {rows, columns}) {
    dispatch.ints(
        {axis.extent, axis.stride, axis.inner == 0 ? axis.extent : axis.inner, axis.outer_stride});
  }
  return {slot, false, {dispatch}};
}

}  // namespace

Matrices filters_of(const sdk::Node& node) {
  const sdk::Value weights = node.input(1);
  const int64_t groups = node.integer("groups");
  const int64_t channels = weights.extent(1);
  const int64_t taps = sdk::product(weights.shape().subspan(2));
  const MatrixAxis rows =
      taps == 1 ? MatrixAxis{channels, 1} : MatrixAxis{taps * channels, taps, channels, 1};
  return {weights, groups, rows, {weights.extent(0) / groups, taps * channels}};
}

Matrices right_operand_of(const sdk::Node& node) {
  const sdk::Value b = node.input(1);
  const MatrixAxis outer{b.extent(b.rank() - 2), b.shape().back()};
  const MatrixAxis inner{b.shape().back(), 1};
  const int64_t count = sdk::product(b.shape().first(b.rank() - 2));
  return node.flag("transpose_b") ? Matrices{b, count, inner, outer}
                                  : Matrices{b, count, outer, inner};
}

Weights prepare_weights(Builder& builder, const sdk::Node& node, const Matrices& matrices) {
  const sdk::Value& value = matrices.value;
  if (!value.is_constant()) {
    return rearrange_in_each_run(builder, matrices);
  }
  const bool is_narrowed = may_narrow(builder, node, value);
  if (is_narrowed) {
    builder.note_half_weights();
  }
  const bool is_half = is_narrowed || value.dtype() == DType::Float16;
  const DType dtype = is_half ? DType::Float16 : DType::Float32;
  const std::string format =
      "matrices " + short_name(dtype) + describe(matrices.rows) + describe(matrices.columns);
  const auto write = [&](void* packed) {
    if (is_half) {
      fill(builder.host(), matrices, static_cast<Float16*>(packed));
    } else {
      fill(builder.host(), matrices, static_cast<float*>(packed));
    }
  };
  return {builder.pack({&value, 1}, format, dtype, matrices.count * matrices.padded_size(), write),
          is_narrowed,
          {}};
}

bool result_fits_half(Builder& builder, const sdk::Node& node, const Weights& weights) {
  return weights.is_narrowed &&
         (!node.has_input(2) || (node.input(2).is_constant() &&
                                 half_fit(builder.host(), node.input(2)) != HalfFit::Overflows));
}

}  // namespace tenon::gpu
