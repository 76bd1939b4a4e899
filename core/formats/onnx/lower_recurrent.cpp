// RNN, GRU and LSTM, which become one node for each direction.
#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <utility>

#include "formats/onnx/quantized.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

struct Activation {
  std::string_view onnx_name;
  std::string_view name;
  std::optional<float> alpha;  ///< The default, if it takes one.
  std::optional<float> beta;
};

constexpr auto kActivations = std::to_array<Activation>({
    {"sigmoid", "sigmoid"},
    {"tanh", "tanh"},
    {"relu", "relu"},
    {"hardsigmoid", "hard_sigmoid", 0.2F, 0.5F},
    {"leakyrelu", "leaky_relu", 0.01F},
    {"affine", "affine", 1.0F, 0.0F},
});

/// Hands out a node's activations in order, each with the parameters that it takes.
class Activations {
 public:
  explicit Activations(Call& call)
      : names_(call.texts("activations")),
        alphas_(call.reals("activation_alpha")),
        betas_(call.reals("activation_beta")) {}

  /// The attributes for the next direction.
  Attributes next(const Names& defaults) {
    Attributes attributes;
    Dims alphas;
    Dims betas;
    for (size_t i = 0; i < defaults.size(); ++i) {
      const Activation& activation = find(names_.empty() ? defaults[i] : next_name());
      attributes.push_back(attribute::text(std::string(1, "fgh"[i]), activation.name));
      alphas.push_back(take(alphas_, activation.alpha));
      betas.push_back(take(betas_, activation.beta));
    }
    attributes.push_back(attribute::reals("alphas", std::move(alphas)));
    attributes.push_back(attribute::reals("betas", std::move(betas)));
    return attributes;
  }

 private:
  std::string_view next_name() {
    if (used_ == names_.size()) {
      throw invalid("the attribute \"activations\" has too few entries");
    }
    return names_[used_++];
  }

  static const Activation& find(std::string_view name) {
    const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
    for (const Activation& activation : kActivations) {
      if (std::ranges::equal(name, activation.onnx_name, {}, lower)) {
        return activation;
      }
    }
    throw unsupported("the activation \"{}\" is not implemented", name);
  }

  static Dim take(std::vector<float>& given, std::optional<float> fallback) {
    float value = fallback.value_or(0);
    if (fallback && !given.empty()) {
      value = given.front();
      given.erase(given.begin());
    }
    return float_to_bits(value);
  }

  Names names_;
  size_t used_ = 0;
  std::vector<float> alphas_;
  std::vector<float> betas_;
};

/// Input 1 or 2. DynamicQuantizeLSTM has them transposed, with their parameters from input 8 on.
Var weights_of(Call& call, size_t index) {
  if (call.node().domain.empty()) {
    return call.input(index);
  }
  const auto parameter = [&](size_t offset) {
    const Var given = call.input(6 + 2 * index + offset);
    return given.rank() == 2 ? given.unsqueeze(1) : given.along(0, 3);
  };
  return Quantized{call.input(index), parameter(0), parameter(1)}.real().move_axis(2, 1);
}

/// The operands of one direction, which are in ONNX's order.
Vars operands_of(Call& call, Op op, int64_t direction, int64_t directions) {
  const bool is_batch_first = call.flag("layout");
  const Var x = call.input(0).expect_rank("X", 3, 3);
  Vars operands{is_batch_first ? x.move_axis(1, 0) : x};
  for (size_t i = 1; i < (op == Op::Lstm ? 8U : 6U); ++i) {
    Var operand = i <= 2 ? weights_of(call, i) : call.optional(i);
    if (operand && i == 4) {
      operand = operand.cast(DType::Int32);
    } else if (operand) {
      const int64_t axis = is_batch_first && (i == 5 || i == 6) ? 1 : 0;
      operand = operand.unmerge(axis, {directions}).pick(axis, direction);
    }
    operands.push_back(operand);
  }
  return operands;
}

Results recur(Call& call, Op op, const Names& default_activations, const Attributes& own) {
  call.allow({"output_sequence"});  // Before opset 7 it said whether Y is wanted.
  const std::string_view way = call.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = way == "bidirectional" ? 2 : 1;
  if (call.find("hidden_size") != nullptr &&
      equal(call.integer("hidden_size"), weights_of(call, 2).extent(-1)) == 0) {
    throw invalid("\"hidden_size\" is {}, but R is {}", call.integer("hidden_size"),
                  to_string(call.input(2).shape()));
  }
  Activations activations(call);
  std::vector<Vars> outputs(op == Op::Lstm ? 3 : 2);
  for (int64_t direction = 0; direction < directions; ++direction) {
    Attributes attributes = activations.next(default_activations);
    attributes.insert(attributes.end(), own.begin(), own.end());
    attributes.push_back(attribute::flag("reverse", direction == 1 || way == "reverse"));
    attributes.push_back(
        attribute::real("clip", call.real("clip", std::numeric_limits<float>::infinity())));
    const Vars results =
        emit_all(op, operands_of(call, op, direction, directions), std::move(attributes));
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].push_back(results[i]);
    }
  }
  Vars results;
  for (const Vars& parts : outputs) {
    const Var joined = stack(parts, -3);
    results.push_back(call.flag("layout") ? joined.move_axis(-2, 0) : joined);
  }
  return results;
}

Results rnn(Call& call) {
  return recur(call, Op::Rnn, {"tanh"}, {});
}

Results gru(Call& call) {
  return recur(call, Op::Gru, {"sigmoid", "tanh"},
               {attribute::flag("linear_before_reset", call.flag("linear_before_reset"))});
}

Results lstm(Call& call) {
  return recur(call, Op::Lstm, {"sigmoid", "tanh", "tanh"},
               {attribute::flag("couple_forget", call.flag("input_forget"))});
}

constexpr auto kRecurrentRules = std::to_array<Rule>({
    {"GRU", gru},
    {"LSTM", lstm},
    {"RNN", rnn},
    {"com.microsoft.DynamicQuantizeLSTM", lstm},
});

}  // namespace

Rules recurrent_rules() {
  return kRecurrentRules;
}

}  // namespace tenon::core::onnx
