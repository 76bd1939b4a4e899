// Runs If and Loop. Results are copied out of the bodies, whose memory the next call reuses.
#include <algorithm>

#include "graph/errors.hpp"
#include "schedule/execution.hpp"

namespace tenon::core {
namespace {

int64_t read_single(const Argument& argument, DType dtype) {
  if (element_count(argument.extents) != 1) {
    throw invalid("a condition or trip count is {}, but must have one element",
                  to_string(argument.extents));
  }
  return read_integer(dtype, argument.on_host(), 0);
}

class ControlRunner : public StageRunner {
 public:
  explicit ControlRunner(const Stage& stage) : node_(*stage.control) {
    for (const Function& body : stage.bodies) {
      bodies_.emplace_back(body);
    }
    arguments_.resize(node_.op == Op::If ? node_.inputs.size() - 1 : node_.inputs.size());
  }

  void run(Values& values, Resources& resources) override {
    try {
      if (node_.op == Op::If) {
        run_if(values, resources);
      } else {
        run_loop(values, resources);
      }
    } catch (const Error& error) {
      throw in_context(node_.label(), error);
    }
  }

  size_t held_bytes() const override {
    size_t total = 0;
    for (const Execution& body : bodies_) {
      total += body.held_bytes(true);
    }
    return total;
  }

 private:
  void run_if(Values& values, Resources& resources) {
    Execution& body = bodies_[read_single(values[node_.inputs[0]], DType::Bool) != 0 ? 0 : 1];
    for (size_t i = 0; i < arguments_.size(); ++i) {
      arguments_[i] = values[node_.inputs[i + 1]];
    }
    body.run(arguments_, resources);
    for (size_t i = 0; i < node_.outputs.size(); ++i) {
      values.assign(node_.outputs[i], body.output(i));
    }
  }

  void run_loop(Values& values, Resources& resources) {
    const auto carried = static_cast<size_t>(node_.integer("carried").constant());
    const bool has_condition = node_.inputs[1] != kNoValue;
    const int64_t trips = node_.inputs[0] == kNoValue
                              ? INT64_MAX
                              : read_single(values[node_.inputs[0]], DType::Int64);
    bool goes_on = !has_condition || read_single(values[node_.inputs[1]], DType::Bool) != 0;
    int64_t iteration = 0;

    arguments_[0].data = &iteration;
    arguments_[1].data = &goes_on;
    for (size_t i = 2; i < arguments_.size(); ++i) {
      arguments_[i] = values[node_.inputs[i]];
    }
    Execution& body = bodies_.front();
    for (; iteration < trips && goes_on; ++iteration) {
      body.run(arguments_, resources);
      for (size_t i = 0; i < node_.outputs.size(); ++i) {
        if (i < carried) {
          arguments_[2 + i] = body.output(1 + i);
        } else {
          values.append_row(node_.outputs[i], iteration, body.output(1 + i));
        }
      }
      goes_on = !has_condition || read_single(body.output(0), DType::Bool) != 0;
    }

    for (size_t i = 0; i < node_.outputs.size(); ++i) {
      if (i < carried) {
        values.assign(node_.outputs[i], arguments_[2 + i]);
      } else if (iteration == 0) {
        make_empty(values, node_.outputs[i]);
      }
    }
  }

  /// With no row to go by, each extent that is not fixed is 0.
  void make_empty(Values& values, ValueId scanned) {
    empty_.clear();
    for (const Dim& dim : values.graph().values[scanned].shape) {
      empty_.push_back(dim.is_constant() ? dim.constant() : 0);
    }
    values.allocate(scanned, empty_);
  }

  const Node& node_;
  std::vector<Execution> bodies_;
  std::vector<Argument> arguments_;
  Extents empty_;
};

}  // namespace

std::unique_ptr<StageRunner> make_control_runner(const Stage& stage) {
  return std::make_unique<ControlRunner>(stage);
}

}  // namespace tenon::core
