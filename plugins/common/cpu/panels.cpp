#include "panels.hpp"

#include <span>

namespace tenon::cpu {
namespace {

/// The time for one row and one step of depth, in multiply-adds of a vector. A narrow panel has too
/// few sums to hide their latency, and loads more than it multiplies.
double row_cost(const GemmKernel& kernel, size_t lanes, size_t columns) {
  constexpr size_t kSumsInFlight = 9;
  constexpr double kLoad = 0.6;  // Of a vector of weights, which the tile's rows share.
  const size_t full = columns / kernel.columns * (kernel.columns / lanes);
  const size_t rest = divide_up(columns % kernel.columns, lanes) * kernel.rows;
  const size_t rest_cost = rest == 0 ? 0 : std::max(rest, kSumsInFlight);
  const auto rows = static_cast<double>(kernel.rows);
  return (static_cast<double>(full) + static_cast<double>(rest_cost) / rows) * (1 + kLoad / rows);
}

}  // namespace

Panels::Panels(const Microkernels& table, size_t depth_extent, size_t column_count)
    : microkernels(&table),
      depth(depth_extent),
      columns(column_count),
      padded_columns(round_up(column_count, table.lanes)) {
  const auto cost = [&](const GemmKernel& each) { return row_cost(each, table.lanes, columns); };
  kernel = &*std::ranges::min_element(std::span(table.gemm, table.gemm_count), {}, cost);
}

Panels Panels::resized(size_t depth_extent, size_t column_count) const {
  Panels result = *this;
  result.depth = depth_extent;
  result.columns = column_count;
  result.padded_columns = round_up(column_count, microkernels->lanes);
  return result;
}

void Panels::pack(const StridedMatrix& source, Range ks, size_t panel, float* packed) const {
  const Range range = columns_of(panel);
  const size_t width = width_at(range.begin);
  const float* from = source.data + range.begin * source.column_stride;
  float* to = packed + offset(ks.begin, range.begin);
  if (range.size() < width) {
    // Nothing is stored from the padding, but a denormal in it would slow the arithmetic.
    std::fill_n(to, ks.size() * width, 0.0F);
  }
  if (source.column_stride == 1) {
    microkernels->copy({from, source.depth_stride, to, width, ks.size(), range.size()});
  } else if (source.depth_stride == 1) {
    microkernels->transpose({from, source.column_stride, to, width, range.size(), ks.size()});
  } else {
    for (size_t k = 0; k < ks.size(); ++k) {
      for (size_t column = 0; column < range.size(); ++column) {
        to[k * width + column] = from[k * source.depth_stride + column * source.column_stride];
      }
    }
  }
}

std::string Panels::layout(const char* source_order) const {
  return std::string(kernel->name) + ' ' + source_order + ' ' + std::to_string(depth) + 'x' +
         std::to_string(columns);
}

Weights pack_matrices(sdk::StepBuilder& steps, const sdk::Value& source, const Panels& panels,
                      size_t matrices, bool transposed) {
  const auto pack = [panels, transposed](const float* from, float* packed, size_t part) {
    const size_t matrix = part / panels.count();
    from += matrix * panels.depth * panels.columns;
    panels.pack(panels.dense(from, transposed), {0, panels.depth}, part % panels.count(),
                packed + matrix * panels.floats());
  };
  return {steps,
          source,
          panels.layout(transposed ? "transposed" : "plain"),
          matrices * panels.floats(),
          matrices * panels.count(),
          pack};
}

}  // namespace tenon::cpu
