#include "draft.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenon::conform {
namespace {

/// No value is larger, so that every case is quick.
constexpr int64_t kMostElements = 400'000;

bool is_moderate(const Tensor& tensor) {
  for (int64_t i = 0; is_float(tensor.dtype()) && i < tensor.count(); ++i) {
    if (std::isnan(tensor.as_double(i)) || std::abs(tensor.as_double(i)) > 1e4) {
      return false;
    }
  }
  return true;
}

int64_t another_extent(Random& random, int64_t extent) {
  if (random.chance(0.05)) {
    return 0;
  }
  return random.chance(0.6) ? extent + random.between(1, std::min<int64_t>(extent + 2, 20))
                            : random.between(1, extent);
}

}  // namespace

void require(bool condition) {
  if (!condition) {
    throw Error(TENON_INVALID, "the draw does not fit");
  }
}

Draft::Draft(core::Evaluator& reference, Random& random, bool is_lone_node)
    : random_(&random),
      is_lone_node_(is_lone_node),
      runs_(random.chance(0.25) ? 3 : 1, Interpreter(reference)) {
  builder_.set_node_name("n0");
}

int64_t Draft::least(const Dim& dim) const {
  int64_t result = INT64_MAX;
  for (const Interpreter& run : runs_) {
    result = std::min(result, run.evaluate(builder_.graph(), {&dim, 1}).front());
  }
  return result;
}

ValueId Draft::input(DType dtype, const Shape& shape, const Domain& domain,
                     const Extents& free_axes) {
  Extents declared = core::fixed_extents(shape);
  Extents varying;
  for (const int64_t axis : free_axes) {
    if (runs_.size() > 1 && varying.size() < 2 && (varying.empty() || random_->chance(0.5))) {
      declared[axis] = -1;
      varying.push_back(axis);
    }
  }
  const ValueId value =
      builder_.input("x" + std::to_string(builder_.graph().inputs.size()), dtype, declared);
  for (Interpreter& run : runs_) {
    Extents extents = run.evaluate(builder_.graph(), shape);
    for (size_t i = 0; &run != &runs_.front() && i < varying.size(); ++i) {
      extents[varying[i]] = another_extent(*random_, extents[varying[i]]);
    }
    require(core::element_count(extents) <= kMostElements);
    run.bind(value, draw_tensor(*random_, dtype, extents, domain));
  }
  if (domain.kind == Domain::Kind::Ordinary) {
    pool_.push_back(value);
  }
  return value;
}

ValueId Draft::operand(DType dtype, const Shape& shape, const Domain& domain,
                       double constant_chance) {
  if (!core::is_constant(shape) || !random_->chance(constant_chance)) {
    return input(dtype, shape, domain);
  }
  const Extents extents = core::to_extents(shape);
  require(core::element_count(extents) <= kMostElements);
  return builder_.constant(draw_tensor(*random_, dtype, extents, domain));
}

ValueId Draft::scalar(double value, DType dtype, size_t rank) {
  return builder_.scalar(value, dtype, rank);
}

ValueId Draft::add(Op op, std::vector<ValueId> inputs, Attributes attributes) {
  const ValueId result = builder_.add(op, std::move(inputs), std::move(attributes));
  for (const Interpreter& run : runs_) {
    const Extents extents = run.evaluate(builder_.graph(), shape(result));
    require(core::element_count(extents) <= kMostElements);
  }
  check();
  return result;
}

void Draft::check() {
  const Graph& graph = builder_.graph();
  for (Interpreter& run : runs_) {
    run.catch_up(graph);
  }
  for (; nodes_checked_ < graph.nodes.size(); ++nodes_checked_) {
    check_node(graph.nodes[nodes_checked_]);
  }
  builder_.set_node_name("n" + std::to_string(nodes_checked_));
}

void Draft::check_node(const Node& node) {
  const Graph& graph = builder_.graph();
  if (is_discontinuous(graph, node)) {
    const std::vector<bool> inexact = find_inexact_values(graph);
    for (const ValueId input : node.inputs) {
      require(input == core::kNoValue || !inexact[input]);
    }
  }
  require(is_lone_node_ || accuracy_of(graph, node) != Accuracy::Arbitrary);
  for (const ValueId output : node.outputs) {
    for (const Interpreter& run : runs_) {
      require(is_lone_node_ || is_moderate(run.value(graph, output)));
    }
    pool_.push_back(output);
  }
}

Case Draft::finish(std::string name) && {
  const Graph& graph = builder_.graph();
  require(!graph.nodes.empty());
  const std::vector<uint32_t> readers = core::count_readers(graph);
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) {
      if (readers[output] == 0) {
        builder_.output(output);
      }
    }
  }
  std::vector<std::vector<Tensor>> runs(runs_.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const ValueId input : graph.inputs) {
      runs[i].push_back(runs_[i].value(graph, input));
    }
  }
  return {std::move(name), std::move(builder_).finish(), std::move(runs)};
}

}  // namespace tenon::conform
