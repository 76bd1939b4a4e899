// Rnn, Gru and Lstm. The sequences of a batch are independent, and their states stay in double.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "arithmetic.hpp"
#include "kernel.hpp"

namespace tenon::reference {
namespace {

enum Input : size_t { kX, kWeights, kRecurrence, kBias, kLengths, kHidden, kCell, kPeepholes };

class Activation {
 public:
  Activation() = default;

  /// `position` counts f, g and h from 0.
  Activation(const Node& node, size_t position)
      : function_(function_named(node.text(std::string_view("fgh").substr(position, 1)))),
        alpha_(entry(node.reals("alphas"), position)),
        beta_(entry(node.reals("betas"), position)),
        clip_(node.real("clip")) {}

  double unclipped(double x) const { return function_(x, alpha_, beta_); }
  double operator()(double x) const { return unclipped(clip(x, -clip_, clip_)); }

 private:
  using Function = double (*)(double x, double alpha, double beta);

  static double entry(std::span<const float> list, size_t position) {
    return position < list.size() ? list[position] : 0;
  }

  static Function function_named(std::string_view name) {
    if (name == "tanh") {
      return [](double x, double, double) { return std::tanh(x); };
    }
    if (name == "sigmoid") {
      return [](double x, double, double) { return sigmoid(x); };
    }
    if (name == "relu") {
      return [](double x, double, double) { return maximum(x, 0.0); };
    }
    if (name == "leaky_relu") {
      return [](double x, double alpha, double) { return leaky_relu(x, alpha); };
    }
    if (name == "affine") {
      return [](double x, double alpha, double beta) { return alpha * x + beta; };
    }
    return hard_sigmoid;
  }

  Function function_ = nullptr;
  double alpha_ = 0;
  double beta_ = 0;
  double clip_ = 0;
};

/// One worker's numbers for one sequence.
struct State {
  double* hidden;       ///< [H]
  double* cell;         ///< [H]. Gru keeps the hidden state after its reset here.
  double* from_input;   ///< [G * H]: x W' plus its bias.
  double* from_hidden;  ///< [G * H]: h R' plus its bias.
  double* x;            ///< [inputs]
  double* row;          ///< A row of either matrix.
};

class Recurrent {
 public:
  Recurrent(StepBuilder& steps, const Node& node)
      : op_(node.op()),
        steps_(node.input(kX).extent(0)),
        batch_(node.input(kX).extent(1)),
        inputs_(node.input(kX).extent(2)),
        units_(node.input(kRecurrence).extent(1)),
        gate_units_(node.input(kRecurrence).extent(0)),
        reverse_(node.flag("reverse")),
        linear_before_reset_(op_ == Op::Gru && node.flag("linear_before_reset")),
        couple_forget_(op_ == Op::Lstm && node.flag("couple_forget")),
        f_(node, 0),
        g_(op_ != Op::Rnn ? Activation(node, 1) : Activation()),
        h_(op_ == Op::Lstm ? Activation(node, 2) : Activation()),
        room_(steps, 3 * units_ + 2 * gate_units_ + 2 * inputs_) {}

  void operator()(const Call& call) const {
    for (int64_t sequence = 0; sequence < batch_; ++sequence) {
      const int64_t length = length_of(call, sequence);
      if (length < 0 || length > steps_) {
        throw Error(TENON_INVALID, "the sequence length " + std::to_string(length) +
                                       " is out of range: it must be from 0 to " +
                                       std::to_string(steps_));
      }
    }
    const int64_t cost = steps_ * gate_units_ * (inputs_ + units_);
    call.parallel_for(batch_, cost, [&](int64_t sequence, uint32_t worker) {
      run_sequence(call, sequence, lay_out(call.scratch(room_, worker)));
    });
  }

 private:
  int64_t length_of(const Call& call, int64_t sequence) const {
    return call.has_input(kLengths) ? call.input_data<int32_t>(kLengths)[sequence] : steps_;
  }

  State lay_out(double* room) const {
    double* gates = room + 2 * units_;
    double* x = gates + 2 * gate_units_;
    return {room, room + units_, gates, gates + gate_units_, x, x + inputs_};
  }

  static void read_or_zero(const Call& call, Input input, int64_t first, int64_t count,
                           double* to) {
    if (call.has_input(input)) {
      call.input<double>(input).read(first, 1, count, to);
    } else {
      std::fill_n(to, count, 0);
    }
  }

  void run_sequence(const Call& call, int64_t sequence, const State& state) const {
    const Writer<double> y = call.output<double>(0);
    const int64_t length = length_of(call, sequence);
    read_or_zero(call, kHidden, sequence * units_, units_, state.hidden);
    read_or_zero(call, kCell, sequence * units_, units_, state.cell);
    for (int64_t i = 0; i < length && !call.is_cancelled(); ++i) {
      const int64_t place = (reverse_ ? length - 1 - i : i) * batch_ + sequence;
      call.input<double>(kX).read(place * inputs_, 1, inputs_, state.x);
      advance(call, state);
      y.write(place * units_, 1, units_, state.hidden);
    }
    for (int64_t step = length; step < steps_; ++step) {
      for (int64_t unit = 0; unit < units_; ++unit) {
        y.set((step * batch_ + sequence) * units_ + unit, 0);
      }
    }
    call.output<double>(1).write(sequence * units_, 1, units_, state.hidden);
    if (op_ == Op::Lstm) {
      call.output<double>(2).write(sequence * units_, 1, units_, state.cell);
    }
  }

  /// Sets from_input or from_hidden, from unit `first` on, to a matrix times `vector` plus its
  /// bias.
  void project(const Call& call, const State& state, Input matrix, const double* vector,
               int64_t first = 0) const {
    const bool is_input = matrix == kWeights;
    const int64_t width = is_input ? inputs_ : units_;
    double* result = is_input ? state.from_input : state.from_hidden;
    read_or_zero(call, kBias, (is_input ? 0 : gate_units_) + first, gate_units_ - first,
                 result + first);
    const Reader<double> rows = call.input<double>(matrix);
    for (int64_t unit = first; unit < gate_units_; ++unit) {
      rows.read(unit * width, 1, width, state.row);
      double sum = result[unit];
      for (int64_t i = 0; i < width; ++i) {
        sum += state.row[i] * vector[i];
      }
      result[unit] = sum;
    }
  }

  double gate_input(const State& state, int64_t gate, int64_t unit) const {
    return state.from_input[gate * units_ + unit] + state.from_hidden[gate * units_ + unit];
  }

  void advance(const Call& call, const State& state) const {
    project(call, state, kWeights, state.x);
    project(call, state, kRecurrence, state.hidden);
    if (op_ == Op::Gru) {
      advance_gru(call, state);
    } else if (op_ == Op::Lstm) {
      advance_lstm(call, state);
    } else {
      for (int64_t unit = 0; unit < units_; ++unit) {
        state.hidden[unit] = f_(gate_input(state, 0, unit));
      }
    }
  }

  void advance_gru(const Call& call, const State& state) const {
    for (int64_t unit = 0; unit < units_; ++unit) {
      const double reset = f_(gate_input(state, 1, unit));
      if (linear_before_reset_) {
        state.from_hidden[2 * units_ + unit] *= reset;
      } else {
        state.cell[unit] = reset * state.hidden[unit];
      }
    }
    if (!linear_before_reset_) {
      project(call, state, kRecurrence, state.cell, 2 * units_);
    }
    for (int64_t unit = 0; unit < units_; ++unit) {
      const double update = f_(gate_input(state, 0, unit));
      const double candidate = g_(gate_input(state, 2, unit));
      state.hidden[unit] = (1 - update) * candidate + update * state.hidden[unit];
    }
  }

  void advance_lstm(const Call& call, const State& state) const {
    for (int64_t unit = 0; unit < units_; ++unit) {
      double& cell = state.cell[unit];
      const auto open = [&](int64_t gate) {
        const double peeped = call.has_input(kPeepholes)
                                  ? call.input<double>(kPeepholes)[gate * units_ + unit] * cell
                                  : 0;
        return f_(gate_input(state, gate, unit) + peeped);
      };
      const double input = open(0);
      const double forget = couple_forget_ ? 1 - input : open(2);
      cell = forget * cell + input * g_(gate_input(state, 3, unit));
      state.hidden[unit] = open(1) * h_.unclipped(cell);
    }
  }

  Op op_;
  int64_t steps_;
  int64_t batch_;
  int64_t inputs_;
  int64_t units_;
  int64_t gate_units_;
  bool reverse_;
  bool linear_before_reset_;
  bool couple_forget_;
  Activation f_;
  Activation g_;
  Activation h_;
  WorkerScratch<double> room_;
};

}  // namespace

Kernel recurrent_kernel(StepBuilder& steps, const Node& node) {
  return Recurrent(steps, node);
}

}  // namespace tenon::reference
