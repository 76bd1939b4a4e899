#include "judge.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::conform {
namespace {

bool have_same_bits(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(std::span(a.data<std::byte>(), a.bytes()),
                            std::span(b.data<std::byte>(), b.bytes()));
}

std::string sizes_of(const std::vector<Tensor>& inputs) {
  return core::join(inputs, ", ",
                    [](const Tensor& input) { return core::to_string(input.extents()); });
}

std::string describe(const Step& step) {
  return fmt::format("  {} on {}: {}", core::join(step.ops, "+", [](Op op) { return name_of(op); }),
                     step.backend, step.kernel);
}

}  // namespace

Judge::Judge(core::Evaluator& reference, Case drawn, DType arithmetic) : case_(std::move(drawn)) {
  for (const std::vector<Tensor>& inputs : case_.runs) {
    expected_.push_back(expect(reference, case_.graph, inputs, arithmetic));
  }
}

void Judge::excuse_beyond(double largest) {
  for (std::vector<Expectation>& outputs : expected_) {
    for (Expectation& output : outputs) {
      for (int64_t i = 0; is_float(output.tensor.dtype()) && i < output.tensor.count(); ++i) {
        if (!(std::abs(output.tensor.as_double(i)) <= largest)) {
          output.bounds[i] = std::numeric_limits<double>::infinity();
        }
      }
    }
  }
}

void Judge::check_runs(Runner& runner, std::vector<Step>& steps) const {
  std::vector<Tensor> first_outputs;
  for (size_t run = 0; run < case_.runs.size(); ++run) {
    const std::vector<Tensor> outputs = runner.run(case_.runs[run], &steps);
    for (size_t i = 0; i < expected_[run].size(); ++i) {
      if (const auto mismatch = expected_[run][i].mismatch(outputs.at(i))) {
        throw core::invalid("output {} of run {} (inputs {}): {}", i, run,
                            sizes_of(case_.runs[run]), *mismatch);
      }
    }
    first_outputs = run == 0 ? outputs : first_outputs;
  }
  const bool draws_numbers = std::ranges::count(case_.graph.nodes, Op::Random, &Node::op) != 0;
  const std::vector<Tensor> repeated = runner.run(case_.runs.front());
  if (!draws_numbers && !std::ranges::equal(repeated, first_outputs, have_same_bits)) {
    throw core::invalid("the first run gives other bits when it is repeated");
  }
}

Verdict Judge::operator()(const Subject& subject, const Graph& graph) const {
  Verdict verdict;
  try {
    Runner runner(graph, subject);
    check_runs(runner, verdict.steps);
  } catch (const Error& error) {
    const auto setting = [](const auto& option) { return option.first + "=" + option.second; };
    verdict.failure =
        fmt::format("{}, with {}:\n{}\n{}{}", case_.name, core::join(subject.options, " ", setting),
                    error.what(), graph.to_string(), core::join(verdict.steps, "\n", describe));
  }
  return verdict;
}

}  // namespace tenon::conform
