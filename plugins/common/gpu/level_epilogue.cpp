#include "level_epilogue.hpp"

#include <algorithm>
#include <optional>

#include <tenon/sdk/epilogue.hpp>

namespace tenon::gpu {
namespace {

constexpr size_t kMostStages = 6;

/// A stage's code is its function, or 0 for none, plus these.
constexpr int kWithSelf = 64;
constexpr int kStageWithSide = 128;
constexpr int kRounds = 256;
constexpr int kIsStage = 512;

/// real = (stored - zero) * scale.
struct Meaning {
  float zero = 0;
  float scale = 1;
};

/// Dequantizes the running value, applies a function, and perhaps quantizes the result.
struct Stage {
  int code = 0;
  Meaning input = {};
  std::vector<float> constants = {};  ///< The function's, or the other operand's Meaning.
  Meaning output = {};
  int32_t lowest = 0;
  std::optional<sdk::Value> side = {};
  std::vector<int64_t> map = {};

  void round_to(const Meaning& meaning, DType dtype) {
    code |= kRounds;
    output = meaning;
    lowest = lowest_level(dtype);
  }
};

Meaning meaning_of(const tenon_quantization* quantization) {
  if (quantization == nullptr) {
    return {};
  }
  return {static_cast<float>(*quantization->zero_points), *quantization->scales};
}

std::optional<Stage> find_conversion(const sdk::Node& node, const sdk::Value& running) {
  const sdk::Value scale = node.input(1);
  const sdk::Value zero = node.input(2);
  if (node.is_quantized() || node.input(0) != running || scale.dtype() != DType::Float32 ||
      size_of(zero.dtype()) != 1 || !scale.is_constant() || scale.count() != 1 ||
      !zero.is_constant() || zero.count() != 1) {
    return std::nullopt;
  }
  const Meaning meaning{static_cast<float>(level_at(zero, 0)), *scale.data<float>()};
  Stage stage;
  if (node.op() == Op::Quantize) {
    stage.round_to(meaning, zero.dtype());
  } else {
    stage.input = meaning;
  }
  return stage;
}

/// Whether each operand is float32, or stands for that with one scale.
bool works_on_reals(const sdk::Node& node) {
  const auto is_real = [](const sdk::Value& value, const tenon_quantization* quantization) {
    return quantization != nullptr ? quantization->count == 1 : value.dtype() == DType::Float32;
  };
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!is_real(node.input(i), node.input_quantization(i))) {
      return false;
    }
  }
  return is_real(node.output(), node.output_quantization());
}

/// Returns false if the operand's broadcast has no map.
bool take_other_operand(Stage& stage, const sdk::Node& node, size_t input,
                        const sdk::Value& running) {
  const sdk::Value other = node.input(input);
  const Meaning meaning = meaning_of(node.input_quantization(input));
  if (other.is_constant() && other.count() == 1) {
    const float stored =
        is_float(other.dtype()) ? *other.data<float>() : static_cast<float>(level_at(other, 0));
    stage.constants = {(stored - meaning.zero) * meaning.scale};
    return true;
  }
  stage.constants = {meaning.zero, meaning.scale};
  if (other == running) {
    stage.code |= kWithSelf;
    return true;
  }
  stage.code |= kStageWithSide;
  stage.side = other;
  stage.map = map_broadcast(other, node.output());
  return !stage.map.empty();
}

std::optional<Stage> find_stage(const sdk::Node& node, const sdk::Value& running) {
  if (node.output().count() != running.count()) {
    return std::nullopt;
  }
  if (node.op() == Op::Quantize || node.op() == Op::Dequantize) {
    return find_conversion(node, running);
  }
  const size_t own = sdk::chained_input(node, running);
  const std::optional<Operation> operation = find_function(node, own == 0);
  if (!operation || !works_on_reals(node)) {
    return std::nullopt;
  }
  Stage stage{operation->function, meaning_of(node.input_quantization(own)), operation->constants};
  if (node.has_input(1) && !take_other_operand(stage, node, 1 - own, running)) {
    return std::nullopt;
  }
  if (node.output_quantization() != nullptr) {
    stage.round_to(meaning_of(node.output_quantization()), node.output().dtype());
  }
  return stage;
}

std::optional<std::vector<Stage>> find_stages(sdk::Value running,
                                              std::span<const sdk::Node> nodes) {
  std::vector<Stage> stages;
  for (const sdk::Node& node : nodes) {
    const std::optional<Stage> stage = find_stage(node, running);
    if (!stage) {
      return std::nullopt;
    }
    running = node.output();
    if (node.op() == Op::Quantize && !stages.empty()) {
      stages.back().round_to(stage->output, running.dtype());
    } else {
      stages.push_back(*stage);
    }
  }
  return stages;
}

}  // namespace

bool LevelEpilogue::can_hold(const sdk::Value& running, std::span<const sdk::Node> nodes) {
  const auto has_side = [](const Stage& stage) { return stage.side.has_value(); };
  const std::optional<std::vector<Stage>> stages = find_stages(running, nodes);
  return stages && stages->size() <= kMostStages &&
         static_cast<size_t>(std::ranges::count_if(*stages, has_side)) <= Sides::kMost;
}

LevelEpilogue::LevelEpilogue(Builder& builder, const sdk::Value& running,
                             std::span<const sdk::Node> nodes) {
  std::vector<Stage> stages = find_stages(running, nodes).value();
  for (Stage& stage : stages) {
    stage.constants.resize(2);
    codes_[stages_.size() / 3] |= (stage.code | kIsStage) << (10 * (stages_.size() % 3));
    stages_.push_back({stage.input.zero, stage.input.scale, stage.constants[0], stage.constants[1],
                       stage.output.zero, stage.output.scale, static_cast<float>(stage.lowest), 0});
    if (stage.side) {
      sides_.add(builder.read(*stage.side), stage.map);
    }
  }
  output_ = builder.write(nodes.empty() ? running : nodes.back().output());
}

void LevelEpilogue::pass(Dispatch& dispatch) const {
  dispatch.write(output_).operations(codes_);
  for (size_t i = 0; i < kMostStages; ++i) {
    dispatch.reals(i < stages_.size() ? stages_[i] : std::vector<float>(8));
  }
  sides_.pass(dispatch);
}

}  // namespace tenon::gpu
