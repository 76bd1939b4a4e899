// A whole Tenon plugin to start from: Conv, MatMul, Add, Relu and Reshape in float32. Plain loops
// stand in for your device. plugins.md explains each part, and operators.md defines the operators.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include <tenon/sdk/backend.hpp>
#include <tenon/sdk/cost.hpp>
#include <tenon/sdk/epilogue.hpp>

namespace {

using tenon::DType;
using tenon::Op;
namespace sdk = tenon::sdk;

/// A sliding window along one axis.
struct Axis {
  int64_t source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - pad;
  }

  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
};

Axis window_along(const sdk::Node& conv, size_t axis) {
  return {.input = conv.input(0).extent(axis + 1),
          .output = conv.output().extent(axis + 1),
          .kernel = conv.input(1).extent(axis + 2),
          .stride = conv.integers("strides")[axis],
          .dilation = conv.integers("dilations")[axis],
          .pad = conv.integers("pads")[axis]};
}

/// A channels-last convolution. A MatMul is the same with a 1x1 image for each of its rows.
struct Product {
  explicit Product(const sdk::Node& node)
      : inputs(node.input(0).shape().back()), outputs(node.output().shape().back()) {
    if (node.op() == Op::Conv) {
      rows = window_along(node, 0);
      columns = window_along(node, 1);
    }
  }

  int64_t taps() const { return rows.kernel * columns.kernel; }

  /// Adds to all the channels of one output pixel. `weights` is [tap][input][output].
  void accumulate(int64_t pixel, const float* x, const float* weights, float* sums) const {
    const int64_t image = pixel / columns.output / rows.output;
    for (int64_t tap = 0; tap < taps(); ++tap) {
      const int64_t row = rows.source(pixel / columns.output % rows.output, tap / columns.kernel);
      const int64_t column = columns.source(pixel % columns.output, tap % columns.kernel);
      if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) {
        continue;
      }
      const float* source = x + ((image * rows.input + row) * columns.input + column) * inputs;
      for (int64_t i = 0; i < inputs; ++i) {
        for (int64_t o = 0; o < outputs; ++o) {
          sums[o] += source[i] * weights[(tap * inputs + i) * outputs + o];
        }
      }
    }
  }

  int64_t inputs;
  int64_t outputs;
  Axis rows;
  Axis columns;
};

/// Returns the weights as [tap][input][output]. The host keeps them, so that they are rearranged
/// once for all sizes and sessions.
const float* pack_weights(const sdk::Host& host, const sdk::Node& node, const Product& product) {
  const std::array weights{node.input(1)};
  const auto* source = weights[0].data<float>();
  if (node.op() == Op::MatMul && !node.flag("transpose_b")) {
    return source;
  }
  const int64_t count = weights[0].count();
  const int64_t taps = product.taps();
  const auto format = "tio " + std::to_string(taps) + "x" + std::to_string(product.inputs);
  return host.pack<float>(weights, format, count, [&](float* packed) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t input = i / taps % product.inputs;
      const int64_t output = i / taps / product.inputs;
      packed[(i % taps * product.inputs + input) * product.outputs + output] = source[i];
    }
  });
}

float relu(float x) {
  return x < 0 ? 0 : x;  // Keeps a NaN.
}

void add_product_step(sdk::StepBuilder& steps, const sdk::Chain& chain) {
  const sdk::Node& node = chain.front();
  const Product product(node);
  const float* weights = pack_weights(steps.host(), node, product);
  const sdk::Slot x = steps.read(node.input(0));
  const sdk::Slot bias = steps.read_optional(node, 2);
  const sdk::Slot y = steps.write(chain.back().output());
  const int64_t pixels = node.output().count() / product.outputs;
  const bool rectifies = chain.back().op() == Op::Relu;
  // The graph is gone when a step runs, so it captures plain values, and no Node or Value.
  steps.add("direct_product", DType::Float32, chain, [=](const sdk::Frame& frame) {
    const auto* starts = frame.data<const float>(bias);
    frame.host().parallel_for(pixels, [&](int64_t pixel, uint32_t /*worker*/) {
      float* sums = frame.data<float>(y) + pixel * product.outputs;
      for (int64_t o = 0; o < product.outputs; ++o) {
        sums[o] = starts != nullptr ? starts[o] : 0;
      }
      product.accumulate(pixel, frame.data<const float>(x), weights, sums);
      if (rectifies) {
        std::transform(sums, sums + product.outputs, sums, relu);
      }
    });
  });
}

void add_elementwise_step(sdk::StepBuilder& steps, const sdk::Chain& chain) {
  const sdk::Slot a = steps.read(chain.front().input(0));
  const sdk::Slot b = steps.read_optional(chain.front(), 1);
  const sdk::Slot y = steps.write_over(chain.back().output(), chain.front().input(0));
  const int64_t count = chain.back().output().count();
  const bool rectifies = chain.back().op() == Op::Relu;
  steps.add("elementwise", DType::Float32, chain, [=](const sdk::Frame& frame) {
    const auto* first = frame.data<const float>(a);
    const auto* second = frame.data<const float>(b);
    auto* result = frame.data<float>(y);
    for (int64_t i = 0; i < count; ++i) {
      const float sum = second != nullptr ? first[i] + second[i] : first[i];
      result[i] = rectifies ? relu(sum) : sum;
    }
  });
}

/// Null for exactly the nodes that the steps above get right.
const char* reason_to_decline(const sdk::Node& node) {
  if (node.output().dtype() != DType::Float32) {
    return "only float32 is implemented";
  }
  switch (node.op()) {
    case Op::Conv:
      if (node.input(0).rank() != 4 || node.integer("groups") != 1) {
        return "only 2-D convolutions of one group are implemented";
      }
      return node.input(1).is_constant() ? nullptr : "the weights are not constant";
    case Op::MatMul:
      if (node.flag("transpose_a") ||
          sdk::product(node.input(1).shape().first(node.input(1).rank() - 2)) != 1) {
        return "only rows times one matrix are implemented";
      }
      return node.input(1).is_constant() ? nullptr : "the weights are not constant";
    case Op::Add:
      if (!std::ranges::equal(node.input(0).shape(), node.input(1).shape())) {
        return "broadcasting is not implemented";
      }
      return nullptr;
    case Op::Relu:
    case Op::Reshape:
      return nullptr;
    default:
      return "the operator is not implemented";
  }
}

/// The device, opened for one model.
class Backend {
 public:
  static constexpr std::array kOptions{tenon_option{
      "gflops", "4", "The speed that costs are estimated from", TENON_OPTION_NOT_IN_KEYS}};
  static constexpr sdk::PluginInfo kInfo{.name = PLUGIN_NAME,
                                         .version = PLUGIN_VERSION,
                                         .device_class = TENON_CLASS_NPU,
                                         .options = kOptions};

  /// Look for your driver here. Without one, throw a tenon::Error that says what is missing.
  static std::vector<sdk::Device> devices(sdk::Host /*host*/) {
    return {{.name = "loops on the host's CPU", .layout = TENON_LAYOUT_CHANNELS_LAST}};
  }

  Backend(sdk::Host /*host*/, const sdk::Config& config) {
    const std::string text(config.setting("gflops"));
    char* end = nullptr;
    speed_.gflops = std::strtod(text.c_str(), &end);
    if (*end != '\0' || !(speed_.gflops > 0)) {
      throw tenon::Error(TENON_INVALID, "gflops is \"" + text + "\"; give a positive number");
    }
  }

  /// `--backend auto` compares the cost with other plugins', and `tenon explain` shows the reason.
  sdk::Answer supports(const sdk::Node& node) const {
    const char* reason = reason_to_decline(node);
    return reason != nullptr ? sdk::decline(reason) : sdk::accept(speed_.cost_us(node));
  }

  /// Gets accepted nodes with their real sizes. A Relu joins the step before it.
  static void compile(sdk::StepBuilder& steps, bool fuse) {
    const auto extends = [](std::span<const sdk::Node> chain, const sdk::Node& next) {
      return next.op() == Op::Relu && chain.front().op() != Op::Reshape;
    };
    for (const sdk::Chain& chain : sdk::match_chains(steps.graph(), fuse, extends)) {
      const Op op = chain.front().op();
      if (sdk::has_only_empty_outputs(chain.back())) {
        continue;
      }
      if (op == Op::Reshape) {
        steps.alias(chain.front());
      } else if (op == Op::Conv || op == Op::MatMul) {
        add_product_step(steps, chain);
      } else {
        add_elementwise_step(steps, chain);
      }
    }
  }

 private:
  sdk::Speed speed_{.gflops = 0, .gigabytes_per_second = 10};
};

}  // namespace

const tenon_plugin* tenon_plugin_entry() {
  return sdk::plugin_table<Backend>();
}
