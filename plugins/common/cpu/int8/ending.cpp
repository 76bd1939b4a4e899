#include "ending.hpp"

#include <algorithm>
#include <cmath>

#include <tenon/sdk/epilogue.hpp>

#include "extremes.hpp"
#include "vector/function.hpp"
#include "vector/operators.hpp"

namespace tenon::cpu::int8 {
namespace {

bool is_clamp(const sdk::Node& node) {
  return node.op() == Op::Relu || node.op() == Op::Clip;
}

/// Whether a quantized node only narrows the range of its levels.
bool is_clamp_of_levels(const sdk::Node& node) {
  const tenon_quantization* from = node.input_quantization(0);
  const tenon_quantization* to = node.output_quantization();
  return is_clamp(node) && *from->scales == *to->scales && *from->zero_points == *to->zero_points;
}

/// The constant that the node after a product adds to each of its columns, or null.
const float* added_bias(Nodes chain) {
  if (chain.size() < 2 || chain[1].op() != Op::Add) {
    return nullptr;
  }
  const std::optional<sdk::Value> bias = sdk::side_operand(chain[1], chain[0].output());
  const int64_t columns = chain[0].output().shape().back();
  const bool fits =
      bias && bias->is_constant() && bias->count() == columns && bias->shape().back() == columns;
  return fits ? bias->data<float>() : nullptr;
}

bool takes_quantize(Nodes chain, const sdk::Node& quantize) {
  const std::optional<vector::FunctionCall> call = vector::find_function(quantize);
  size_t position = added_bias(chain) != nullptr ? 2 : 1;
  position += position < chain.size() && is_clamp(chain[position]) ? 1 : 0;
  return chain[0].is_quantized() && position == chain.size() && call &&
         call->function == vector::Function::ToUInt8 && call->alpha > 0 &&
         std::isfinite(call->alpha);
}

/// The position of the first node whose result is 8 bits wide, or else the chain's length.
size_t first_with_levels(Nodes chain) {
  const auto has_levels = [](const sdk::Node& node) { return size_of(node.output().dtype()) == 1; };
  return std::ranges::find_if(chain, has_levels) - chain.begin();
}

bool is_residual(const sdk::Node& node) {
  return node.op() == Op::Add && is_combination(node) && !table_input(node) &&
         std::ranges::equal(node.input(0).shape(), node.input(1).shape());
}

/// Narrows `rounding` if all that the table does to its range is to clamp it.
bool absorb(const Table& table, Rounding& rounding) {
  const int32_t least = table[rounding.min];
  const int32_t most = table[rounding.max];
  for (int32_t level = rounding.min; level <= rounding.max; ++level) {
    if (least > most || table[level] != std::clamp(level, least, most)) {
      return false;
    }
  }
  rounding.min = least;
  rounding.max = most;
  return true;
}

}  // namespace

bool extends_ending(Nodes chain, const sdk::Node& next) {
  const DType running = chain.back().output().dtype();
  if (running == DType::Int32) {
    return next.op() == Op::Cast && next.output().dtype() == DType::Float32;
  }
  if (running == DType::Float32) {
    return next.op() == Op::Quantize
               ? takes_quantize(chain, next)
               : extends_epilogue(chain.subspan(chain[0].is_quantized() ? 0 : 1), next);
  }
  const auto is_clamping = [](const sdk::Node& node) {
    return node.is_quantized() && is_clamp_of_levels(node);
  };
  return table_input(next) ||
         (is_residual(next) &&
          std::ranges::all_of(chain.subspan(first_with_levels(chain) + 1), is_clamping));
}

Finish Destination::finish_at(size_t row, size_t column, const int32_t* column_sums) const {
  Finish placed = finish;
  const size_t offset = row * finish.stride + column;
  placed.y = static_cast<std::byte*>(finish.y) + offset * (finish.result == Result::Levels ? 1 : 4);
  placed.column_sums = column_sums;
  placed.scales += column;
  placed.biases += column;
  placed.residual = finish.residual != nullptr ? finish.residual + offset : nullptr;
  placed.weight_zeros = finish.weight_zeros != nullptr ? finish.weight_zeros + column : nullptr;
  return placed;
}

void Destination::complete(Range rows, Range columns) const {
  floats.apply_links(rows, columns);
  if (table != nullptr) {
    uint8_t* levels = static_cast<uint8_t*>(finish.y) + rows.begin * finish.stride + columns.begin;
    const bool is_one_row = columns.size() == finish.stride;
    look_up({.a = {levels, finish.stride, 1},
             .y = levels,
             .y_stride = finish.stride,
             .rows = is_one_row ? 1 : rows.size(),
             .columns = is_one_row ? rows.size() * columns.size() : columns.size(),
             .parameters = table});
  }
}

Ending::Ending(sdk::StepBuilder& steps, const Target& target, Nodes chain)
    : x_zero_(steps, chain[0]), look_up_(target.vectors->look_up) {
  const sdk::Value result = chain.back().output();
  finish_.stride = result.shape().back();
  scales_.resize(finish_.stride + kLargestGroup, 1);
  biases_.resize(scales_.size());
  const size_t position = first_with_levels(chain);
  if (position < chain.size()) {
    finish_.result = Result::Levels;
    take_quantization(chain.first(position + 1));
    take_levels(steps, target, chain, position + 1);
    finish_.is_small = target.integers->gains_from_small && has_known_weights(chain[0]) &&
                       is_small(find_extremes(steps.host(), chain[0]).sum);
  } else if (result.dtype() == DType::Float32) {
    finish_.result = Result::Floats;
    if (chain[0].is_quantized()) {
      set_scales(chain[0], 1, nullptr);
    }
    epilogue_.emplace(steps, target, chain.subspan(chain[0].is_quantized() ? 0 : 1),
                      Placement::BiasOnly);
  }
  if (!epilogue_ && result_.index == 0) {
    result_ = steps.write(result);
  }
}

/// For results that count steps of `unit`.
void Ending::set_scales(const sdk::Node& product, float unit, const float* extra_bias) {
  // In float32 and in this order, as ONNX's QLinearConv has it.
  const float x_scale = *product.input_quantization(0)->scales;
  const tenon_quantization& weights = *product.input_quantization(1);
  for (size_t i = 0; i < finish_.stride; ++i) {
    const float scale = x_scale * weights.scales[weights.count == 1 ? 0 : i] / unit;
    const double bias = (product.has_input(2) ? double{product.input(2).data<float>()[i]} : 0) +
                        (extra_bias != nullptr ? extra_bias[i] : 0);
    const bool has_levels = finish_.result == Result::Levels;
    // Quantize makes the zero point of a NaN.
    if (has_levels && std::isnan(bias)) {
      scales_[i] = 0;
      continue;
    }
    scales_[i] = has_levels ? vector::multiplier(scale) : scale;
    // Some CPUs take a hundred cycles over a subnormal, such as a pruned channel's scale.
    scales_[i] = std::fpclassify(scales_[i]) == FP_SUBNORMAL ? 0 : scales_[i];
    biases_[i] = static_cast<float>(bias / unit);
  }
}

/// `nodes` go from the product to the one that rounds.
void Ending::take_quantization(Nodes nodes) {
  Rounding& rounding = finish_.rounding;
  if (const tenon_quantization* meaning = nodes[0].output_quantization()) {
    rounding.zero_point = *meaning->zero_points;
    set_scales(nodes[0], *meaning->scales, nullptr);
    return;
  }
  const vector::FunctionCall quantize = vector::find_function(nodes.back()).value();
  rounding.zero_point = static_cast<int32_t>(quantize.beta);
  set_scales(nodes[0], quantize.alpha, added_bias(nodes));
  const auto level = [&](float bound, float if_nan) {
    const float steps = std::nearbyint(bound / quantize.alpha) + quantize.beta;
    return static_cast<int32_t>(std::isnan(steps) ? if_nan : std::clamp(steps, 0.0F, 255.0F));
  };
  if (const sdk::Node& clamp = nodes[nodes.size() - 2]; is_clamp(clamp)) {
    const bool is_relu = clamp.op() == Op::Relu;
    rounding.max = is_relu ? 255 : level(clamp.real("max"), 255);
    rounding.min = std::min(level(is_relu ? 0 : clamp.real("min"), 0), rounding.max);
  }
}

/// Takes the nodes from `position` on, which read levels.
void Ending::take_levels(sdk::StepBuilder& steps, const Target& target, Nodes chain,
                         size_t position) {
  const auto take_tables = [&](size_t end, Rounding& rounding) {
    if (position < end) {
      const Table table = tabulate(*target.vectors, chain[position - 1].output(),
                                   chain.subspan(position, end - position));
      table_ = absorb(table, rounding) ? std::nullopt : std::optional(table);
    }
  };
  const size_t addition = std::ranges::find_if(chain, is_residual) - chain.begin();
  take_tables(addition, finish_.rounding);
  if (addition == chain.size()) {
    return;
  }
  const size_t own = sdk::chained_input(chain[addition], chain[addition - 1].output());
  const sdk::Value residual = chain[addition].input(1 - own);
  const vector::Combination sum = combination_of(chain[addition]);
  // The Add may read the product's levels with another zero point than they were written with.
  finish_.own_zero = static_cast<int32_t>(own == 0 ? sum.a_zero : sum.b_zero);
  finish_.own_scale = own == 0 ? sum.a_scale : sum.b_scale;
  finish_.residual_zero = static_cast<int32_t>(own == 0 ? sum.b_zero : sum.a_zero);
  finish_.residual_scale = own == 0 ? sum.b_scale : sum.a_scale;
  finish_.sum_rounding.zero_point = static_cast<int32_t>(sum.zero_point);
  residual_ = steps.read(residual);
  if (!steps.share_bytes(residual, chain[0].input(0)) &&
      !steps.share_bytes(residual, chain[0].input(1))) {
    result_ = steps.write_over(chain.back().output(), residual);
  }
  position = addition + 1;
  take_tables(chain.size(), finish_.sum_rounding);
}

bool Ending::is_small(int64_t largest_sum) const {
  const auto sum = static_cast<float>(largest_sum);
  for (size_t i = 0; i < finish_.stride; ++i) {
    if (!(sum * std::abs(scales_[i]) + std::abs(biases_[i]) < kSmallSteps)) {
      return false;
    }
  }
  return largest_sum < kSmallSum &&
         255 * (std::abs(finish_.own_scale) + std::abs(finish_.residual_scale)) < kSmallSteps;
}

Destination Ending::bind(const sdk::Frame& frame) const {
  Destination destination{finish_, {}, table_ ? table_->data() : nullptr, look_up_};
  Finish& finish = destination.finish;
  finish.y = frame.data<void>(result_);
  if (epilogue_) {
    destination.floats = epilogue_->bind(frame);
    finish.y = destination.floats.data;
  }
  finish.x_zero = x_zero_.get(frame);
  finish.scales = scales_.data();
  finish.biases = biases_.data();
  finish.residual = frame.data<const uint8_t>(residual_);
  return destination;
}

}  // namespace tenon::cpu::int8
