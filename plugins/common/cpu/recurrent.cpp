// Rnn, Gru and Lstm. One product takes the inputs of all time steps to the gates, which leaves the
// product with the hidden state, and a few elementwise passes, for each step.
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <utility>

#include "matrix_operators.hpp"
#include "product.hpp"

namespace tenon::cpu {
namespace {

using vector::Function;
using vector::Link;

enum Input : size_t { kX, kWeights, kRecurrence, kBias, kLengths, kHidden, kCell, kPeepholes };

/// Multiplies by the transpose of some rows of a matrix of weights: `units` of the gates.
class Projection {
 public:
  Projection() = default;

  Projection(sdk::StepBuilder& steps, const Target& target, const sdk::Value& matrix, Range units,
             size_t rows)
      : first_(units.begin), gate_units_(matrix.extent(0)) {
    const Panels<float> panels(*target.microkernels, matrix.extent(1), units.size());
    const auto pack = [panels, first = first_](const float* source, float* packed, size_t panel) {
      panels.pack({source + first * panels.depth, 1, panels.depth}, {0, panels.depth}, panel,
                  packed);
    };
    weights_ =
        Weights<float>(steps, matrix, panels.layout("rows") + " from " + std::to_string(first_),
                       panels.size(), panels.count(), pack);
    product_ = Product<float>(target, {1, rows, panels});
    tasks_ = product_.make_tasks(steps);
  }

  const char* kernel() const { return product_.panels().kernel->name; }
  const float* weights(const sdk::Frame& frame) const { return weights_.get(frame); }

  /// `bias` and each row of `gates` have all the gates' units.
  void run(const sdk::Frame& frame, const float* rows, const float* weights, const float* bias,
           float* gates) const {
    const Output<float> output{.data = gates + first_,
                               .stride = gate_units_,
                               .finish = {.bias = bias != nullptr ? bias + first_ : nullptr}};
    const Panels<float>& panels = product_.panels();
    const auto fetch = [&](const Block& block, float*, float*) {
      return Operands<float>{.a = rows + block.rows.begin * panels.depth + block.depth.begin,
                             .a_stride = panels.depth,
                             .b = weights,
                             .panels = panels,
                             .b_depth = block.depth.begin,
                             .b_column = block.columns.begin};
    };
    tasks_.run(frame, [&](size_t task, float* scratch) {
      product_.compute(product_.block_of(task), scratch, output, fetch);
    });
  }

 private:
  size_t first_ = 0;
  size_t gate_units_ = 0;
  Weights<float> weights_;
  Product<float> product_;
  Tasks tasks_;
};

/// One sequence's numbers at one time step.
struct Cell {
  float* gates;        ///< From the input; they end up activated.
  float* from_hidden;  ///< The gates' share from the hidden state.
  float* hidden;
  float* memory;  ///< Lstm's cell, or Gru's hidden state after its reset.
};

class Recurrent {
 public:
  Recurrent(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node)
      : op_(node.op()),
        steps_(node.input(kX).extent(0)),
        batch_(node.input(kX).extent(1)),
        units_(node.input(kRecurrence).extent(1)),
        gate_units_(node.input(kRecurrence).extent(0)),
        reverse_(node.flag("reverse")),
        resets_first_(op_ == Op::Gru && !node.flag("linear_before_reset")),
        add_(vector::make_link(*target.vectors, Function::Add)),
        subtract_(vector::make_link(*target.vectors, Function::Sub)),
        multiply_(vector::make_link(*target.vectors, Function::Mul)),
        sigmoid_(vector::make_link(*target.vectors, Function::Sigmoid)),
        tanh_(vector::make_link(*target.vectors, Function::Tanh)),
        x_(steps.read(node.input(kX))),
        bias_(steps.read_optional(node, kBias)),
        lengths_(steps.read_optional(node, kLengths)),
        first_hidden_(steps.read_optional(node, kHidden)),
        first_cell_(steps.read_optional(node, kCell)),
        y_(steps.write(node.output(0))),
        hidden_(steps.write(node.output(1))),
        memory_(op_ == Op::Lstm ? steps.write(node.output(2))
                                : steps.scratch(node.output(1).bytes())),
        gates_(steps.scratch((steps_ + 1) * batch_ * gate_units_ * sizeof(float))),
        from_input_(steps, target, node.input(kWeights), {0, gate_units_}, steps_ * batch_),
        from_hidden_(steps, target, node.input(kRecurrence),
                     {0, resets_first_ ? 2 * units_ : gate_units_}, batch_) {
    if (resets_first_) {
      from_reset_ = {steps, target, node.input(kRecurrence), {2 * units_, gate_units_}, batch_};
    }
  }

  const char* kernel() const { return from_hidden_.kernel(); }

  void operator()(const sdk::Frame& frame) const {
    const auto* lengths = frame.data<const int32_t>(lengths_);
    check_lengths(lengths);
    auto* hidden = start_state(frame, first_hidden_, hidden_);
    auto* memory = start_state(frame, first_cell_, memory_);
    auto* gates = frame.data<float>(gates_);
    float* from_hidden = gates + steps_ * batch_ * gate_units_;
    const auto* bias = frame.data<const float>(bias_);
    const float* hidden_bias = bias != nullptr ? bias + gate_units_ : nullptr;
    const float* recurrence = from_hidden_.weights(frame);
    const float* reset_recurrence = from_reset_.weights(frame);
    from_input_.run(frame, frame.data<const float>(x_), from_input_.weights(frame), bias, gates);

    for (size_t i = 0; i < steps_; ++i) {
      const size_t step = reverse_ ? steps_ - 1 - i : i;
      const auto cell_of = [&](size_t sequence) {
        return Cell{gates + (step * batch_ + sequence) * gate_units_,
                    from_hidden + sequence * gate_units_, hidden + sequence * units_,
                    memory + sequence * units_};
      };
      from_hidden_.run(frame, hidden, recurrence, hidden_bias, from_hidden);
      if (resets_first_) {
        for (size_t sequence = 0; sequence < batch_; ++sequence) {
          reset_hidden(cell_of(sequence));
        }
        from_reset_.run(frame, memory, reset_recurrence, hidden_bias, from_hidden);
      }
      for (size_t sequence = 0; sequence < batch_; ++sequence) {
        float* y = frame.data<float>(y_) + (step * batch_ + sequence) * units_;
        if (lengths != nullptr && std::cmp_greater_equal(step, lengths[sequence])) {
          std::fill_n(y, units_, 0.0F);
          continue;
        }
        advance(cell_of(sequence));
        std::copy_n(hidden + sequence * units_, units_, y);
      }
    }
  }

 private:
  void check_lengths(const int32_t* lengths) const {
    for (size_t i = 0; lengths != nullptr && i < batch_; ++i) {
      if (lengths[i] < 0 || std::cmp_greater(lengths[i], steps_)) {
        throw Error(TENON_INVALID, "the sequence length " + std::to_string(lengths[i]) +
                                       " is out of range: it must be from 0 to " +
                                       std::to_string(steps_));
      }
    }
  }

  float* start_state(const sdk::Frame& frame, sdk::Slot first, sdk::Slot slot) const {
    auto* state = frame.data<float>(slot);
    if (const auto* given = frame.data<const float>(first)) {
      std::copy_n(given, batch_ * units_, state);
    } else {
      std::fill_n(state, batch_ * units_, 0.0F);
    }
    return state;
  }

  static Link with(Link link, const float* operand) {
    link.operand = {operand, 0, 1};
    return link;
  }

  /// Changes the units of `count` gates in place.
  void apply(float* data, size_t count, std::initializer_list<Link> links) const {
    vector::apply_chain({links.begin(), links.size()}, {data, 1, count * units_, count * units_});
  }

  void reset_hidden(const Cell& cell) const {
    apply(cell.gates, 2, {with(add_, cell.from_hidden), sigmoid_});
    std::copy_n(cell.hidden, units_, cell.memory);
    apply(cell.memory, 1, {with(multiply_, cell.gates + units_)});
  }

  void advance(const Cell& cell) const {
    if (op_ == Op::Lstm) {
      advance_lstm(cell);
    } else if (op_ == Op::Gru) {
      advance_gru(cell);
    } else {
      apply(cell.gates, 1, {with(add_, cell.from_hidden), tanh_});
      std::copy_n(cell.gates, units_, cell.hidden);
    }
  }

  void advance_gru(const Cell& cell) const {
    const float* update = cell.gates;
    float* candidate = cell.gates + 2 * units_;
    float* from_hidden = cell.from_hidden + 2 * units_;
    if (!resets_first_) {
      apply(cell.gates, 2, {with(add_, cell.from_hidden), sigmoid_});
      apply(from_hidden, 1, {with(multiply_, cell.gates + units_)});
    }
    apply(candidate, 1, {with(add_, from_hidden), tanh_});
    apply(cell.hidden, 1,
          {with(subtract_, candidate), with(multiply_, update), with(add_, candidate)});
  }

  void advance_lstm(const Cell& cell) const {
    const float* input = cell.gates;
    const float* output = cell.gates + units_;
    const float* forget = cell.gates + 2 * units_;
    float* candidate = cell.gates + 3 * units_;
    apply(cell.gates, 4, {with(add_, cell.from_hidden)});
    apply(cell.gates, 3, {sigmoid_});
    apply(candidate, 1, {tanh_, with(multiply_, input)});
    apply(cell.memory, 1, {with(multiply_, forget), with(add_, candidate)});
    std::copy_n(cell.memory, units_, cell.hidden);
    apply(cell.hidden, 1, {tanh_, with(multiply_, output)});
  }

  Op op_;
  size_t steps_;
  size_t batch_;
  size_t units_;
  size_t gate_units_;
  bool reverse_;
  bool resets_first_;  ///< Whether this is a Gru that resets the hidden state before its product.
  Link add_;
  Link subtract_;
  Link multiply_;
  Link sigmoid_;
  Link tanh_;
  sdk::Slot x_;
  sdk::Slot bias_;
  sdk::Slot lengths_;
  sdk::Slot first_hidden_;
  sdk::Slot first_cell_;
  sdk::Slot y_;
  sdk::Slot hidden_;
  sdk::Slot memory_;
  sdk::Slot gates_;
  Projection from_input_;
  Projection from_hidden_;
  Projection from_reset_;
};

bool has_default_activations(const sdk::Node& node) {
  if (node.op() == Op::Rnn) {
    return node.text("f") == "tanh";
  }
  return node.text("f") == "sigmoid" && node.text("g") == "tanh" &&
         (node.op() == Op::Gru || node.text("h") == "tanh");
}

}  // namespace

sdk::Answer supports_recurrent(const sdk::Node& node) {
  if (!has_default_activations(node)) {
    return sdk::decline("only the default activations, sigmoid and tanh, are implemented");
  }
  if (node.real("clip") != INFINITY) {
    return sdk::decline("clipping the gates is not implemented");
  }
  if (node.op() == Op::Lstm && (node.has_input(kPeepholes) || node.flag("couple_forget"))) {
    return sdk::decline("peepholes and coupled gates are not implemented");
  }
  if (node.input(kX).extent(0) == 0) {
    return sdk::decline("sequences with no time step are not implemented");
  }
  return sdk::accept();
}

void lower_recurrent(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node) {
  Recurrent step(steps, target, node);
  std::string kernel = std::string("gates+") + step.kernel();
  steps.add(std::move(kernel), DType::Float32, node, std::move(step));
}

}  // namespace tenon::cpu
