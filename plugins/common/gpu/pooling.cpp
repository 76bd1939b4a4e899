// MaxPool, ArgMaxPool and AveragePool over up to three spatial axes.
#include <algorithm>
#include <limits>

#include "family.hpp"
#include "reduction.hpp"

namespace tenon::gpu {
namespace {

constexpr size_t kMostAxes = 3;

/// Channels-first operands count as images of one channel.
struct Windows {
  explicit Windows(const sdk::Node& node) {
    const sdk::Value x = node.input(0);
    const size_t axes = x.rank() - 2;
    const bool is_channels_last = node.flag("channels_last");
    const auto widen = [&](std::span<const int64_t> values, size_t first, int64_t neutral) {
      std::vector<int64_t> result(kMostAxes + 1, neutral);
      std::ranges::copy(values.subspan(first, axes), &result[kMostAxes - axes]);
      return result;
    };
    channels = is_channels_last ? x.shape().back() : 1;
    inputs = widen(x.shape(), is_channels_last ? 1 : 2, 1);
    outputs = widen(node.output().shape(), is_channels_last ? 1 : 2, 1);
    taps = widen(node.integers("kernel"), 0, 1);
    strides = widen(node.integers("strides"), 0, 1);
    dilations = widen(node.integers("dilations"), 0, 1);
    pads = widen(node.integers("pads"), 0, 0);
    padded_ends = widen(node.integers("pads"), axes, 0);
    for (size_t axis = 0; axis < padded_ends.size(); ++axis) {
      padded_ends[axis] += inputs[axis];
    }
  }

  /// Whether there is one window, which is the whole image.
  bool is_global() const {
    return taps == inputs && padded_ends == inputs && std::ranges::max(pads) == 0 &&
           std::ranges::max(dilations) == 1 && sdk::product(outputs) == 1;
  }

  /// With the arguments that both kernels begin with.
  Dispatch dispatch(const char* kernel, int64_t items, Slot x, Slot y) const {
    Dispatch result = Dispatch::per_item({"pool", kernel}, items);
    result.read(x).write(y).integer(items).integer(channels);
    result.ints(inputs).ints(outputs).ints(taps).ints(strides).ints(dilations).ints(pads);
    return result;
  }

  int64_t channels;
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
  std::vector<int64_t> taps;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> pads;
  std::vector<int64_t> padded_ends;
};

/// For floats and bytes.
float lowest_finite(DType dtype) {
  switch (dtype) {
    case DType::Float32:
      return std::numeric_limits<float>::lowest();
    case DType::BFloat16:
      return -0x1.FEp127F;
    case DType::Float16:
      return -65504;
    default:
      return dtype == DType::Int8 ? -128 : 0;
  }
}

/// Whether some window might miss the input: its maximum is then beyond float16.
bool may_miss(const Windows& windows) {
  for (size_t axis = 0; axis < kMostAxes; ++axis) {
    const int64_t pad =
        std::max(windows.pads[axis], windows.padded_ends[axis] - windows.inputs[axis]);
    if (pad >= windows.taps[axis] || windows.dilations[axis] > windows.inputs[axis]) {
      return true;
    }
  }
  return false;
}

std::optional<sdk::Answer> supports_pooling(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() != Op::MaxPool && node.op() != Op::ArgMaxPool && node.op() != Op::AveragePool) {
    return std::nullopt;
  }
  if (node.input(0).rank() > kMostAxes + 2) {
    return sdk::decline("pooling is implemented for up to three spatial axes");
  }
  for (const char* attribute : {"kernel", "strides", "dilations", "pads"}) {
    if (std::ranges::any_of(node.integers(attribute), [](int64_t n) { return n > 1 << 24; })) {
      return sdk::decline("a window's size, stride, dilation or padding is above 2^24");
    }
  }
  return sdk::accept();
}

void lower_pooling(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Windows windows(node);
  const bool averages = node.op() == Op::AveragePool;
  const bool wants_places = node.op() == Op::ArgMaxPool;
  const Slot x = builder.read(node.input(0));
  const Slot y =
      builder.write(node.output(), x.dtype == DType::Float16 && (averages || !may_miss(windows)));
  const int64_t pixels = y.count / windows.channels;

  std::vector<Dispatch> dispatches;
  if (windows.is_global() && !wants_places) {
    const AroundAxis run{pixels, sdk::product(windows.inputs), windows.channels};
    dispatches = reduce(builder, averages ? Op::ReduceMean : Op::ReduceMax, {&run, 1}, x, y);
  } else if (wants_places || (!is_float(x.dtype) && size_of(x.dtype) > 1)) {
    dispatches = {windows.dispatch("pool_by_rank", y.count, x, y).integer(wants_places ? 1 : 0)};
  } else {
    dispatches = {windows.dispatch("pool", pixels * divide_up(windows.channels, 4), x, y)
                      .mode(averages ? 1 : 0)
                      .integer(averages && node.flag("count_pads") ? 1 : 0)
                      .ints(windows.padded_ends)
                      .real(averages ? 0 : lowest_finite(node.output().dtype()))};
  }
  const char* name = averages ? "average_pool_" : wants_places ? "arg_max_pool_" : "max_pool_";
  builder.add(work.nodes, name + short_name(x.dtype), is_float(x.dtype) ? DType::Float32 : x.dtype,
              std::move(dispatches));
}

}  // namespace

extern const Family kPools{supports_pooling, lower_pooling};

}  // namespace tenon::gpu
