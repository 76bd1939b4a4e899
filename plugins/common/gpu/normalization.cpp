// LayerNorm, RmsNorm and the softmaxes: each rewrites every line from that line's statistics.
#include "epilogue.hpp"
#include "family.hpp"
#include "half_range.hpp"
#include "teams.hpp"

namespace tenon::gpu {
namespace {

constexpr size_t kScale = 1;
constexpr size_t kBias = 2;

std::optional<sdk::Answer> supports_norm(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() == Op::LayerNorm || node.op() == Op::RmsNorm) {
    return sdk::accept();
  }
  return std::nullopt;
}

/// A normalised element is at most the root of the row's length, so scale and bias set the range.
bool result_fits_half(const Builder& builder, const sdk::Node& node) {
  const auto fit = [&](size_t input) {
    if (!node.has_input(input)) {
      return HalfFit::Modest;
    }
    const sdk::Value value = node.input(input);
    return value.is_constant() ? half_fit(builder.host(), value) : HalfFit::Overflows;
  };
  return builder.permits_half(node.output()) && fit(kScale) == HalfFit::Modest &&
         (fit(kBias) == HalfFit::Modest || fit(kBias) == HalfFit::Vanishes);
}

void lower_norm(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const AroundAxis shape = AroundAxis::of(node.input(0), node.input(0).rank() - 1);
  const bool centers = node.op() == Op::LayerNorm;
  const Slot x = builder.read(node.input(0));
  const Teams teams(builder.traits(), shape.outer, divide_up(shape.length, 4), 1);
  Dispatch dispatch = teams.dispatch({"normalize", "normalize_rows"});
  dispatch.read(x)
      .read(builder.read_optional(node, kScale))
      .read(builder.read_optional(node, kBias))
      .integer(shape.length)
      .integer(centers ? 1 : 0)
      .real(node.real("epsilon"));
  Epilogue::after_head(builder, work.nodes, result_fits_half(builder, node)).pass(dispatch);
  builder.add(work.nodes, (centers ? "layer_norm_" : "rms_norm_") + short_name(x.dtype),
              DType::Float32, {dispatch});
}

std::optional<sdk::Answer> supports_softmax(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() == Op::Softmax || node.op() == Op::LogSoftmax) {
    return sdk::accept();
  }
  return std::nullopt;
}

void lower_softmax(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const AroundAxis shape = AroundAxis::of(node.input(0), node.integer("axis"));
  const bool is_logarithmic = node.op() == Op::LogSoftmax;
  const Slot x = builder.read(node.input(0));
  const Teams teams(builder.traits(), shape.outer * shape.inner, divide_up(shape.length, 4),
                    shape.inner);
  Dispatch dispatch = teams.dispatch({"softmax", "softmax"});
  // The result is never narrowed: small probabilities would vanish in float16.
  dispatch.read(x)
      .write(builder.write(node.output()))
      .integer(shape.length)
      .integer(shape.inner)
      .integer(is_logarithmic ? 1 : 0);
  builder.add(work.nodes, (is_logarithmic ? "log_softmax_" : "softmax_") + short_name(x.dtype),
              DType::Float32, {dispatch});
}

}  // namespace

extern const Family kNorms{supports_norm, lower_norm, Epilogue::extends};
extern const Family kSoftmaxes{supports_softmax, lower_softmax};

}  // namespace tenon::gpu
