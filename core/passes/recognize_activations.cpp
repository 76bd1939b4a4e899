// Each of these activations is a polynomial in x and in one "gate": a nonlinear function of another
// polynomial in x.
#include <cmath>
#include <numbers>

#include "passes/matching.hpp"
#include "passes/passes.hpp"
#include "passes/polynomial_form.hpp"

namespace tenon::core {
namespace {

struct Spelling {
  PolynomialForm argument;  ///< Of the gate.
  PolynomialForm result;
  Op op;
  Attributes attributes;
};

/// The result is `plain` + `gated` * gate, with both by rising powers of x.
PolynomialForm form(std::array<double, 4> plain, std::array<double, 4> gated = {}) {
  return {{plain, gated}};
}

/// A ramp from 0 to `top` whose argument is top * (x / 6 + 1/2) before `gate` applies alpha and
/// beta.
Spelling hard_swish(double top, double alpha = 1, double beta = 0) {
  return {
      form({(top / 2 - beta) / alpha, top / 6 / alpha}), form({}, {0, 1 / top}), Op::HardSwish, {}};
}

std::vector<Spelling> spellings_around(const Node& gate) {
  const PolynomialForm gelu = form({0, 0.5}, {0, 0.5});
  switch (gate.op) {
    case Op::Sigmoid:
      return {{form({0, 1}), form({}, {0, 1}), Op::Silu, {}}};
    case Op::Erf: {
      const double scale = 1 / std::numbers::sqrt2;
      const Attributes exact{attribute::text("form", "erf")};
      return {{form({0, scale}), gelu, Op::Gelu, exact},
              {form({0, -scale}), form({0, 0.5}, {0, -0.5}), Op::Gelu, exact}};
    }
    case Op::Tanh: {
      const double scale = std::sqrt(2 / std::numbers::pi);
      return {{form({0, scale, 0, scale * 0.044715}),
               gelu,
               Op::Gelu,
               {attribute::text("form", "tanh")}}};
    }
    case Op::HardSigmoid:
      if (gate.real("alpha") == 0) {
        return {};
      }
      return {hard_swish(1, gate.real("alpha"), gate.real("beta"))};
    case Op::Clip: {
      const double top = gate.real("max");
      if (gate.real("min") != 0 || !std::isfinite(top) || top <= 0) {
        return {};
      }
      const Attributes ramp{attribute::real("alpha", 1.0F / 6), attribute::real("beta", 0.5F)};
      return {hard_swish(top),
              {hard_swish(top).argument, form({}, {1 / top}), Op::HardSigmoid, ramp}};
    }
    default:
      return {};
  }
}

std::optional<ValueId> recognize_around(Rewriter& rewriter, ValueId result, const Node& gate) {
  const Graph& graph = rewriter.source();
  const auto is = [&](const std::optional<PolynomialForm>& found, const PolynomialForm& wanted) {
    return found && found->is_near(wanted, graph.values[result].dtype);
  };
  for (const Spelling& spelling : spellings_around(gate)) {
    // Its attribute is a float, which is too coarse a sixth for float64.
    if (spelling.op == Op::HardSigmoid && graph.values[result].dtype == DType::Float64) {
      continue;
    }
    for (const ValueId x : arithmetic_sources(graph, gate.inputs[0])) {
      if (is(expand(graph, gate.inputs[0], x, kNoValue), spelling.argument) &&
          is(expand(graph, result, x, gate.outputs[0]), spelling.result)) {
        return rewriter.add(spelling.op, {rewriter.map(x)}, spelling.attributes);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void recognize_activations(Rewriter& rewriter) {
  const Graph& graph = rewriter.source();
  replace_or_copy(rewriter, [&](const Node& node) -> std::optional<ValueId> {
    const bool may_end_one = node.op == Op::Mul || node.op == Op::Div || node.op == Op::Add;
    if (!may_end_one || !is_float(graph.values[node.outputs[0]].dtype)) {
      return std::nullopt;
    }
    for (const ValueId source : arithmetic_sources(graph, node.outputs[0])) {
      const NodeId gate = graph.values[source].producer;
      if (gate == kNoNode) {
        continue;
      }
      if (const auto found = recognize_around(rewriter, node.outputs[0], graph.nodes[gate])) {
        return found;
      }
    }
    return std::nullopt;
  });
}

}  // namespace tenon::core
