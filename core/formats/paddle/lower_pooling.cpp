// Pools over windows, over whole images, and to a given size.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/paddle/rules.hpp"
#include "formats/paddle/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

Var apply_pool(Var x, const SlidingWindow& window, bool is_max, bool rounds_up = false,
               bool counts_pads = false) {
  Attributes own{attribute::integers("kernel", window.kernel),
                 attribute::flag("ceil_mode", rounds_up)};
  if (!is_max) {
    own.push_back(attribute::flag("count_pads", counts_pads));
  }
  return emit(is_max ? Op::MaxPool : Op::AveragePool, {x}, window.attributes(std::move(own)));
}

/// Bin i of an axis runs from floor(i * extent / bins) to ceil((i + 1) * extent / bins).
Var pool_unevenly(Var x, int64_t axis, const Dim& bins, bool is_max) {
  const Dim extent = x.extent(axis);
  const Var bin = iota(x.builder(), bins).unsqueeze(1);
  const Var first = bin * bin.like_size(extent) / bin.like_size(bins);
  const Var end =
      ((bin + 1) * bin.like_size(extent) + bin.like_size(bins - 1)) / bin.like_size(bins);
  if (is_max) {
    const Var taps = minimum(first + iota(x.builder(), ceil_div(extent, bins) + 1), end - 1);
    return x.gather(axis, taps).reduce(Op::ReduceMax, {axis + 1}).squeeze(axis + 1);
  }
  const Var places = iota(x.builder(), extent);
  const Var is_inside = both(is_less(first - 1, places), is_less(places, end));
  const Var weights = is_inside.cast(x.dtype()) / (end - first).cast(x.dtype());
  return matmul(x.move_axis(axis, -1), weights, false, true).move_axis(-1, axis);
}

Var pool_adaptively(Var x, const Dims& bins, bool is_max) {
  const size_t rank = bins.size();
  SlidingWindow window{Dims(rank, 1), Dims(rank, 1), Dims(rank, 1), Dims(2 * rank, 0)};
  Extents whole;
  for (size_t i = 0; i < rank; ++i) {
    const auto axis = static_cast<int64_t>(i) + 2;
    if (less(bins[i], 1) == 1) {
      throw invalid("cannot pool to {}", to_string(bins));
    }
    if (bins[i] == 1) {
      whole.push_back(axis);
    } else if (const std::optional<Dim> ratio = exact_quotient(x.extent(axis), bins[i])) {
      window.kernel[i] = window.strides[i] = *ratio;
    } else {
      x = pool_unevenly(x, axis, bins[i], is_max);
    }
  }
  x = product(window.kernel) == 1 ? x : apply_pool(x, window, is_max);
  return whole.empty() ? x : x.reduce(is_max ? Op::ReduceMax : Op::ReduceMean, whole);
}

Var pool_windows(Call& call, Var x, const Dims& kernel, bool is_max) {
  SlidingWindow window = window_of(call, x, kernel);
  const bool rounds_up = call.flag("ceil_mode");
  const bool counts_pads = !call.flag("exclusive", true) && !is_max;
  const size_t rank = window.rank();
  const Dims pads = window.pads;
  Dims counts;
  for (size_t i = 0; i < rank; ++i) {
    // Paddle keeps the last window even if it starts in the padding, which Tenon's ceil_mode drops.
    const Dim end = pads[rank + i] + (rounds_up ? window.strides[i] - 1 : 0);
    const Dim padded = x.shape()[i + 2] + pads[i] + end;
    // It also takes a window that is larger than the image, as OCR's lowest maps are.
    if (window.dilations[i] == 1 && less(pads[i] + end + 1, window.kernel[i]) != 0) {
      window.kernel[i] = min(window.kernel[i], max(padded, 1));
    }
    counts.push_back(floor_div(padded - window.reach(i), window.strides[i]) + 1);
    // The pads that it counts are those of the beginning, at both ends.
    window.pads[rank + i] = counts_pads ? pads[i] : end;
  }
  const bool is_plain = !counts_pads || (window.pads == pads && !rounds_up);
  Var y = apply_pool(x, window, is_max, !is_plain, counts_pads);
  for (size_t i = 0; !is_plain && i < rank; ++i) {
    y = y.slice(static_cast<int64_t>(i) + 2, 0, counts[i]);
  }
  return y;
}

Results pool(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input().expect_rank("the input", 4, 5));
  const bool is_max = call.choice("pooling_type", {"max", "avg"}) == "max";
  const Dims kernel = call.list("ksize");
  const bool is_global = call.flag("global_pooling");
  if (!call.flag("adaptive") && !is_global) {
    return layout.restored(pool_windows(call, x, kernel, is_max));
  }
  call.allow({"strides", "paddings", "dilations", "padding_algorithm", "ceil_mode", "exclusive"});
  return layout.restored(
      pool_adaptively(x, per_axis(is_global ? Dims() : kernel, "ksize", x.rank() - 2, 1), is_max));
}

constexpr auto kPoolingRules = std::to_array<Rule>({
    {"pool2d pool3d max_pool2d_with_index", pool},
});

}  // namespace

Rules pooling_rules() {
  return kPoolingRules;
}

}  // namespace tenon::core::paddle
