// The `rnn` operator, which becomes one node for each layer and direction.
#include <array>
#include <limits>
#include <utility>

#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

struct Cell {
  Op op;
  Extents gates;  ///< For each of Tenon's gates, its place among Paddle's.
  Attributes attributes;
};

Cell cell_of(Call& call) {
  const std::string_view mode = call.choice("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"});
  Cell cell{Op::Rnn, {0}, {attribute::text("f", mode == "RNN_RELU" ? "relu" : "tanh")}};
  size_t activations = 1;
  if (mode == "LSTM") {
    cell = {Op::Lstm,
            {0, 3, 1, 2},
            {attribute::text("f", "sigmoid"), attribute::text("g", "tanh"),
             attribute::text("h", "tanh"), attribute::flag("couple_forget", false)}};
    activations = 3;
  } else if (mode == "GRU") {
    cell = {Op::Gru,
            {1, 0, 2},
            {attribute::text("f", "sigmoid"), attribute::text("g", "tanh"),
             attribute::flag("linear_before_reset", true)}};
    activations = 2;
  }
  cell.attributes.push_back(attribute::reals("alphas", Dims(activations, float_to_bits(0))));
  cell.attributes.push_back(attribute::reals("betas", Dims(activations, float_to_bits(0))));
  cell.attributes.push_back(attribute::real("clip", std::numeric_limits<float>::infinity()));
  return cell;
}

Var reorder_gates(Var rows, const Extents& gates) {
  const Dim count = std::ssize(gates);
  return rows.unmerge(0, {count, floor_div(rows.extent(0), count)})
      .gather(0, integer_list(rows.builder(), gates))
      .merge(0, 1);
}

/// WeightList has two matrices for each layer and direction, and then two biases for each.
Results rnn(Call& call) {
  call.allow({"dropout_prob", "seed", "DropoutState", "input_size", "hidden_size"});
  const Cell cell = cell_of(call);
  const auto layers = static_cast<size_t>(call.positive("num_layers", 1));
  const size_t directions = call.flag("is_bidirec") ? 2 : 1;
  const Vars weights = call.inputs("WeightList");
  const Vars first_states = call.inputs("PreState");
  std::vector<Vars> last_states(cell.op == Op::Lstm ? 2 : 1);
  if (weights.size() != 4 * layers * directions || first_states.size() != last_states.size()) {
    throw invalid("{} weights and {} states do not suit its layers", weights.size(),
                  first_states.size());
  }
  const Var lengths =
      call.has("SequenceLength") ? call.input("SequenceLength").cast(DType::Int32) : Var();
  Var x = call.input("Input");
  for (size_t layer = 0; layer < layers; ++layer) {
    Vars outputs;
    for (size_t unit = layer * directions; unit < (layer + 1) * directions; ++unit) {
      const auto weight = [&](size_t index) {
        return reorder_gates(weights[2 * unit + index], cell.gates);
      };
      const size_t biases = weights.size() / 2;
      Vars operands{x, weight(0), weight(1), concat({weight(biases), weight(biases + 1)}, 0),
                    lengths};
      for (const Var state : first_states) {
        operands.push_back(state.pick(0, static_cast<int64_t>(unit)));
      }
      Attributes attributes = cell.attributes;
      attributes.push_back(attribute::flag("reverse", unit % directions == 1));
      const Vars results = emit_all(cell.op, operands, std::move(attributes));
      outputs.push_back(results[0]);
      for (size_t i = 0; i < last_states.size(); ++i) {
        last_states[i].push_back(results[1 + i]);
      }
    }
    x = concat(outputs, 2);
  }
  Vars states;
  for (const Vars& parts : last_states) {
    states.push_back(stack(parts, 0));
  }
  return Results(x).with("State", states);
}

constexpr auto kRecurrentRules = std::to_array<Rule>({
    {"rnn", rnn},
});

}  // namespace

Rules recurrent_rules() {
  return kRecurrentRules;
}

}  // namespace tenon::core::paddle
