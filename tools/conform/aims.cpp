#include "aims.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "interpreter.hpp"
#include "proposal.hpp"

namespace tenon::conform {
namespace {

using core::Attribute;
using Variants = std::function<std::vector<Node>(const Graph&)>;

bool has_attribute(const Node& node, std::string_view name) {
  return std::ranges::count(node.attributes, name, &Attribute::name) != 0;
}

/// The extents of the first run.
Extents extents_of(core::Evaluator& reference, const Case& drawn, ValueId value) {
  Interpreter sizes(reference);
  for (size_t i = 0; i < drawn.graph.inputs.size(); ++i) {
    sizes.bind(drawn.graph.inputs[i], drawn.runs.front()[i]);
  }
  return sizes.evaluate(drawn.graph, drawn.graph.values[value].shape);
}

ValueId first_operand(const Node& node) {
  return node.inputs.empty() ? node.outputs[0] : node.inputs[node.op == Op::Where ? 1 : 0];
}

/// Beyond a 16-bit index, and enough to be split between threads.
bool is_large(core::Evaluator& reference, const Case& drawn) {
  const ValueId x = first_operand(drawn.graph.nodes.front());
  return core::element_count(extents_of(reference, drawn, x)) > INT16_MAX && has_elements(drawn);
}

/// Such as a sum of no terms, which a kernel that returns early leaves unwritten.
bool has_results_of_nothing(core::Evaluator& reference, const Case& drawn) {
  const Node& node = drawn.graph.nodes.front();
  return core::element_count(extents_of(reference, drawn, first_operand(node))) == 0 &&
         core::element_count(extents_of(reference, drawn, node.outputs[0])) != 0;
}

/// The axes that kernels vectorize or tile span a whole vector and leave a remainder.
bool has_odd_sizes(core::Evaluator& reference, const Case& drawn) {
  const Node& node = drawn.graph.nodes.front();
  const Extents x = extents_of(reference, drawn, first_operand(node));
  const Extents y = extents_of(reference, drawn, node.outputs[0]);
  const auto is_odd = [](int64_t extent, int64_t least) {
    return extent >= least && extent % 2 == 1;
  };
  if (x.empty() || !is_plain(reference, drawn)) {
    return false;
  }
  if (has_attribute(node, "channels_last")) {
    const size_t channels = node.flag("channels_last") ? 3 : 1;
    return is_odd(x[channels], 5) && is_odd(y[channels], 9) && is_odd(y[2], 3);
  }
  if (has_attribute(node, "transpose_a")) {
    return is_odd(x.back(), 5) && is_odd(x[x.size() - 2], 5) && is_odd(y.back(), 17);
  }
  switch (node.op) {
    case Op::Det:
    case Op::Unique:
      return is_odd(x.back(), 3);
    case Op::Dft:
    case Op::NonMaxSuppression:
      return is_odd(x[x.size() - 2], 9);
    default:
      return is_odd(x.back(), 17) && is_odd(core::element_count(x), 17);
  }
}

/// By much more than float32's rounding.
bool differ(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.extents() != b.extents()) {
    return true;
  }
  for (int64_t i = 0; i < a.count(); ++i) {
    const double x = a.as_double(i);
    const double y = b.as_double(i);
    if (std::isfinite(x) != std::isfinite(y) || std::abs(x - y) > 1e-4 + 1e-3 * std::abs(x)) {
      return true;
    }
  }
  return false;
}

/// Met if a plugin that computed any of the variants in place of the node would be found out.
Aim telling_apart(std::string name, Attributes given, const Variants& variants) {
  const auto is_met = [variants](core::Evaluator& reference, const Case& drawn) {
    if (!is_plain(reference, drawn)) {
      return false;
    }
    const std::vector<Tensor> right = Interpreter(reference).run(drawn.graph, drawn.runs.front());
    Graph mistaken = drawn.graph;
    return std::ranges::all_of(variants(drawn.graph), [&](const Node& variant) {
      mistaken.nodes.front() = variant;
      try {
        const std::vector<Tensor> wrong = Interpreter(reference).run(mistaken, drawn.runs.front());
        return !std::ranges::equal(right, wrong, std::not_fn(differ));
      } catch (const Error&) {
        return true;
      }
    });
  };
  return {std::move(name), std::move(given), is_met};
}

Node with(Node node, const Attribute& value) {
  node.attribute(value.name) = value;
  return node;
}

/// What a plugin that never read a numeric attribute would be likeliest to assume.
std::vector<Node> assumptions_about(const std::string& name, bool is_real, const Graph& graph) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static const std::map<std::string_view, float> kUsual{
      {"strides", 1},      {"dilations", 1},    {"steps", 1},        {"groups", 1},
      {"scale", 1},        {"epsilon", 1e-5F},  {"min", -kInfinity}, {"max", kInfinity},
      {"clip", kInfinity}, {"cubic_a", -0.75F}, {"beta", 0.5F},      {"limit", 100}};
  const Node& node = graph.nodes.front();
  const float usual = kUsual.contains(name) ? kUsual.at(name) : 0;
  Attribute assumed = node.attribute(name);
  std::ranges::fill(assumed.values,
                    is_real ? core::float_to_bits(usual) : static_cast<int64_t>(usual));
  std::vector<Node> variants{with(node, assumed)};
  if (name == "axis") {
    const int64_t last = std::ssize(graph.values[node.inputs[0]].shape) - 1;
    variants.push_back(with(node, attribute::integer(name, last)));
  } else if (has_attribute(node, "channels_last") && name != "groups") {
    // A window's axes, or its two sides, may be mixed up.
    assumed = node.attribute(name);
    std::ranges::reverse(assumed.values);
    variants.push_back(with(node, assumed));
  }
  return variants;
}

std::vector<Attribute> alternatives_of(const std::string& name, std::string_view kind) {
  if (kind == "bool") {
    return {attribute::flag(name, false), attribute::flag(name, true)};
  }
  std::vector<Attribute> alternatives;
  for (std::string_view rest = kind; kind.find('|') != std::string_view::npos && !rest.empty();) {
    alternatives.push_back(attribute::text(name, take_until(rest, '|')));
  }
  return alternatives;
}

void add_attribute_aims(const std::string& name, std::string_view kind, std::vector<Aim>& aims) {
  const std::vector<Attribute> alternatives = alternatives_of(name, kind);
  for (size_t i = 0; i < alternatives.size(); ++i) {
    const Attribute& other = alternatives[i == 0 ? 1 : 0];
    aims.push_back(telling_apart(
        name + "=" + (kind == "bool" ? std::to_string(i) : alternatives[i].text), {alternatives[i]},
        [other](const Graph& graph) { return std::vector{with(graph.nodes.front(), other)}; }));
  }
  if (alternatives.empty() && kind != "dtype") {
    const bool is_real = kind.starts_with("float");
    aims.push_back(telling_apart(name, {}, [name, is_real](const Graph& graph) {
      return assumptions_about(name, is_real, graph);
    }));
  }
}

}  // namespace

bool has_elements(const Case& drawn) {
  const auto is_empty = [](const core::Value& value) { return core::product(value.shape) == 0; };
  return std::ranges::none_of(drawn.graph.values, is_empty) &&
         std::ranges::none_of(drawn.runs, [](const std::vector<Tensor>& inputs) {
           return std::ranges::count(inputs, 0, &Tensor::count) != 0;
         });
}

bool is_plain(core::Evaluator& reference, const Case& drawn) {
  const Graph& graph = drawn.graph;
  const Node& node = graph.nodes.front();
  const auto is_fixed = [&](ValueId id) {
    return id == core::kNoValue || graph.values[id].constant;
  };
  if (has_attribute(node, "channels_last") &&
      (graph.values[node.inputs[0]].shape.size() != 4 ||
       !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_fixed))) {
    return false;
  }
  return has_elements(drawn) &&
         core::element_count(extents_of(reference, drawn, node.outputs[0])) > 0;
}

std::vector<Aim> aims_of(Op op) {
  std::vector<Aim> aims{{"odd sizes", {}, has_odd_sizes}};
  if (op != Op::Iota) {
    aims.push_back({"no elements", {}, [](core::Evaluator&, const Case& drawn) {
                      return !has_elements(drawn);
                    }});
  }
  if (op == Op::Random || op == Op::Iota) {
    return aims;
  }
  const core::Signature& signature = core::signature_of(op);
  for (const auto& [name, kind] : signature.attributes) {
    add_attribute_aims(std::string(name), kind, aims);
  }
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (signature.inputs[i].is_optional) {
      aims.push_back(telling_apart(std::string(signature.inputs[i].name), {}, [i](const Graph& g) {
        Node without = g.nodes.front();
        without.inputs[i] = core::kNoValue;
        return std::vector{without};
      }));
    }
  }
  // These take many draws, so only the operators that show them best have them.
  const auto is_among = [op](std::initializer_list<Op> ops) {
    return std::ranges::count(ops, op) != 0;
  };
  if (is_among(
          {Op::Add, Op::Neg, Op::Relu, Op::Softmax, Op::LayerNorm, Op::ReduceSum, Op::Transpose})) {
    aims.push_back({"large", {}, is_large});
  }
  if (is_among({Op::ReduceSum, Op::ReduceProd, Op::MatMul, Op::Concat, Op::Pad})) {
    aims.push_back({"results of no elements", {}, has_results_of_nothing});
  }
  return aims;
}

DType usual_dtype(Op op) {
  const std::vector<DType> dtypes = main_dtypes(op);
  for (const DType dtype : {DType::Float32, DType::Int32}) {
    if (std::ranges::count(dtypes, dtype) != 0) {
      return dtype;
    }
  }
  return dtypes.back();
}

}  // namespace tenon::conform
