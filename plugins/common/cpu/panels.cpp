#include "panels.hpp"

#include <span>
#include <type_traits>

namespace tenon::cpu {
namespace {

/// The time for one row and one step of depth, in multiply-adds of a vector. A narrow panel has too
/// few sums to hide their latency, and loads more than it multiplies.
template <typename T>
double row_cost(const GemmKernel<T>& kernel, size_t lanes, size_t columns) {
  constexpr size_t kSumsInFlight = 9;
  constexpr double kLoad = 0.6;  // Of a vector of weights, which the tile's rows share.
  const size_t full = columns / kernel.columns * (kernel.columns / lanes);
  const size_t rest = divide_up(columns % kernel.columns, lanes) * kernel.rows;
  const size_t rest_cost = rest == 0 ? 0 : std::max(rest, kSumsInFlight);
  const auto rows = static_cast<double>(kernel.rows);
  return (static_cast<double>(full) + static_cast<double>(rest_cost) / rows) * (1 + kLoad / rows);
}

}  // namespace

template <typename T>
Panels<T>::Panels(const Microkernels<T>& table, size_t depth_extent, size_t column_count)
    : microkernels(&table),
      depth(depth_extent),
      columns(column_count),
      padded_columns(round_up(column_count, table.lanes)) {
  const auto cost = [&](const GemmKernel<T>& each) { return row_cost(each, table.lanes, columns); };
  kernel = &*std::ranges::min_element(std::span(table.gemm, table.gemm_count), {}, cost);
}

template <typename T>
Panels<T> Panels<T>::or_columns(const Microkernels<T>& table, size_t depth_extent,
                                size_t column_count, size_t run) {
  constexpr size_t kAddingLanes = 6;  // In multiply-adds of a vector.
  Panels<T> result(table, depth_extent, column_count);
  if (table.dots.run == nullptr || column_count >= kRowPanels || run < table.lanes) {
    return result;
  }
  const size_t vectors = depth_extent / run * divide_up(run, table.lanes);
  if (column_count * (vectors + kAddingLanes) < depth_extent) {
    result.kernel = &table.dots;
    result.padded_columns = column_count;
  }
  return result;
}

template <typename T>
Panels<T> Panels<T>::resized(size_t depth_extent, size_t column_count) const {
  Panels<T> result = *this;
  result.depth = depth_extent;
  result.columns = column_count;
  result.padded_columns = round_up(column_count, std::min(kernel->columns, microkernels->lanes));
  return result;
}

template <typename T>
void Panels<T>::pack(const StridedMatrix& source, Range ks, size_t panel, T* packed) const {
  const Range range = columns_of(panel);
  const size_t width = width_at(range.begin);
  const float* from = source.data + range.begin * source.column_stride;
  T* to = packed + offset(ks.begin, range.begin);
  if (range.size() < width) {
    // Nothing is stored from the padding, but a denormal in it would slow the arithmetic.
    std::fill_n(to, ks.size() * width, 0.0F);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (source.column_stride == 1) {
      microkernels->copy({from, source.depth_stride, to, width, ks.size(), range.size()});
      return;
    }
    if (source.depth_stride == 1) {
      microkernels->transpose({from, source.column_stride, to, width, range.size(), ks.size()});
      return;
    }
  }
  for (size_t k = 0; k < ks.size(); ++k) {
    for (size_t column = 0; column < range.size(); ++column) {
      to[k * width + column] = from[k * source.depth_stride + column * source.column_stride];
    }
  }
}

template <typename T>
std::string Panels<T>::layout(const char* source_order) const {
  return std::string(kernel->name) + ' ' + source_order + ' ' + std::to_string(depth) + 'x' +
         std::to_string(columns);
}

template <typename T>
Weights<T> Panels<T>::pack_matrices(sdk::StepBuilder& steps, const sdk::Value& source,
                                    size_t matrices, bool transposed) const {
  const Panels& panels = *this;
  const auto pack = [panels, transposed](const float* from, T* packed, size_t part) {
    const size_t matrix = part / panels.count();
    from += matrix * panels.depth * panels.columns;
    panels.pack(panels.dense(from, transposed), {0, panels.depth}, part % panels.count(),
                packed + matrix * panels.size());
  };
  return {steps,
          source,
          panels.layout(transposed ? "transposed" : "plain"),
          matrices * panels.size(),
          matrices * panels.count(),
          pack};
}

TENON_INSTANTIATE_FOR_ELEMENTS(Panels);

}  // namespace tenon::cpu
