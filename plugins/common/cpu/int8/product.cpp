#include "product.hpp"

#include <algorithm>

#include "corrections.hpp"

namespace tenon::cpu::int8 {
namespace {

FilterLayout with_ones(FilterLayout layout, bool has_ones) {
  layout.has_ones = has_ones;
  return layout;
}

}  // namespace

Cuts::Cuts(const Target& target, const FilterLayout& layout, size_t products, size_t rows,
           size_t row_bytes) {
  const size_t l2_bytes = target.l2_floats * sizeof(float);
  const auto work = static_cast<double>(products * std::max<size_t>(rows, 8));
  threads = threads_for(work * static_cast<double>(layout.panels_bytes()) / 4, target.threads);

  // Each block of rows meets all the weights. If those stay in the cache, small blocks keep the
  // results there too; otherwise each block fetches them again.
  constexpr size_t kLeastRows = 64;
  constexpr size_t kSmallBlock = 384;
  const size_t fitting = std::max(l2_bytes / 2 / row_bytes, kLeastRows);
  const bool weights_stay = layout.panels_bytes() <= l2_bytes / 4;
  row_parts = divide_up(rows, weights_stay ? std::min(fitting, kSmallBlock) : fitting);

  // Threads divide the larger factor.
  size_t column_parts = 1;
  const size_t wanted = divide_up(threads, products);
  const size_t groups = divide_up(layout.columns, layout.group());
  if (layout.panels_bytes() > rows * row_bytes) {
    column_parts = std::min(wanted, groups);
    row_parts = std::max(row_parts, wanted / column_parts);
  } else {
    row_parts = round_up(row_parts, wanted);
  }
  columns = Split(layout.columns, layout.group(), column_parts);
}

Product::Product(sdk::StepBuilder& steps, const Target& target, Nodes chain,
                 const FilterLayout& layout, const FilterSource& source)
    : zeros_(steps, chain[0]),
      layout_(choose_pairs(steps.host(), chain[0].input(1),
                           with_ones(layout, !zeros_.are_all_zero()), source)),
      filters_(steps, chain[0].input(1), layout_, source),
      ending_(steps, target, chain) {}

Product::Bound Product::bind(const sdk::Frame& frame) const {
  Bound bound{ending_.bind(frame), filters_.get(frame)};
  Finish& finish = bound.destination.finish;
  finish.x_zero -= layout_.kernels->level_shift;
  finish.weight_zeros = zeros_.get(frame);
  finish.is_small = finish.is_small && finish.weight_zeros == nullptr;
  const size_t depth = layout_.segments * layout_.segment_taps * layout_.channels;
  finish.row_offset = static_cast<int32_t>(depth * static_cast<size_t>(finish.x_zero));
  return bound;
}

void Product::multiply(const Bound& bound, GemmCall call, const Place& place, void* scratch) const {
  const Destination& destination = bound.destination;
  const std::byte* matrix = bound.filters + place.matrix * layout_.bytes();
  const auto* column_sums = reinterpret_cast<const int32_t*>(matrix + layout_.panels_bytes());
  Finish finish{.y = scratch,
                .stride = 1,
                .column_sums = column_sums,
                .scales = destination.finish.scales,
                .biases = destination.finish.biases};
  call.words = layout_.words();
  call.finish = &finish;
  if (layout_.has_ones) {
    call.b = matrix + layout_.ones_offset();
    call.columns = 1;
    layout_.kernels->gemm.run(call);
  }

  constexpr size_t kCachedResults = 16384;
  const size_t most = destination.has_later_work()
                          ? round_up(divide_up(kCachedResults, call.rows), kLargestGroup)
                          : place.columns.size();
  for (size_t column = place.columns.begin; column < place.columns.end; column += most) {
    const size_t first = place.first_column + column;
    finish = destination.finish_at(place.first_row, first, column_sums + column);
    finish.row_sums = static_cast<const int32_t*>(scratch);
    call.b = matrix + column * layout_.column_bytes();
    call.corrections = filters_.corrections_at(place.matrix, column);
    call.columns = std::min(most, place.columns.end - column);
    layout_.kernels->gemm.run(call);
    destination.complete({place.first_row, place.first_row + call.rows},
                         {first, first + call.columns});
  }
}

}  // namespace tenon::cpu::int8
