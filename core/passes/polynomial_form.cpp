#include "passes/polynomial_form.hpp"

#include <algorithm>
#include <cmath>

#include "passes/matching.hpp"

namespace tenon::core {
namespace {

using Form = PolynomialForm;

// GELU's tanh form, spelt with single multiplications, is the deepest that is looked for.
constexpr int kMaxExpansion = 6;
constexpr size_t kMaxSources = 12;

const Node* arithmetic_producer(const Graph& graph, ValueId value) {
  for (const Op op : {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Pow, Op::Neg}) {
    if (const Node* node = graph.producer(value, op)) {
      return node;
    }
  }
  return nullptr;
}

Form monomial(double coefficient, size_t x_degree = 0, size_t gate_degree = 0) {
  Form form;
  form.coefficients[gate_degree][x_degree] = coefficient;
  return form;
}

/// Calls visit(coefficient, x_degree, gate_degree) for each term that is not zero.
template <typename Visit>
void for_each_term(const Form& form, const Visit& visit) {
  for (size_t j = 0; j < form.coefficients.size(); ++j) {
    for (size_t i = 0; i < form.coefficients[j].size(); ++i) {
      if (form.coefficients[j][i] != 0) {
        visit(form.coefficients[j][i], i, j);
      }
    }
  }
}

Form add_multiple(Form a, const Form& b, double factor) {
  for_each_term(b, [&](double c, size_t i, size_t j) { a.coefficients[j][i] += factor * c; });
  return a;
}

std::optional<Form> multiply(const Form& a, const Form& b) {
  Form result;
  bool fits = true;
  for_each_term(a, [&](double c, size_t i, size_t j) {
    for_each_term(b, [&](double d, size_t k, size_t l) {
      fits = fits && j + l < result.coefficients.size() && i + k < result.coefficients[0].size();
      if (fits) {
        result.coefficients[j + l][i + k] += c * d;
      }
    });
  });
  return fits ? std::optional(result) : std::nullopt;
}

std::optional<Form> raise(const Form& base, double exponent) {
  const std::optional<Form> square = multiply(base, base);
  if (exponent == 3 && square) {
    return multiply(*square, base);
  }
  return exponent == 2 ? square : std::nullopt;
}

struct Expander {
  const Graph& graph;
  ValueId x;
  ValueId gate;

  std::optional<Form> operator()(ValueId value, int depth) const {
    if (value == x || value == gate) {
      return value == x ? monomial(1, 1, 0) : monomial(1, 0, 1);
    }
    if (const std::optional<double> constant = scalar_of(graph, value)) {
      return monomial(*constant);
    }
    const Node* node = arithmetic_producer(graph, value);
    const auto a =
        node != nullptr && depth > 0 ? (*this)(node->inputs[0], depth - 1) : std::nullopt;
    if (!a) {
      return std::nullopt;
    }
    if (node->op == Op::Neg) {
      return add_multiple({}, *a, -1);
    }
    if (node->op == Op::Div || node->op == Op::Pow) {
      const double operand = scalar_of(graph, node->inputs[1]).value_or(0);
      if (operand == 0) {
        return std::nullopt;
      }
      return node->op == Op::Div ? add_multiple({}, *a, 1 / operand) : raise(*a, operand);
    }
    const std::optional<Form> b = (*this)(node->inputs[1], depth - 1);
    if (!b) {
      return std::nullopt;
    }
    return node->op == Op::Mul ? multiply(*a, *b)
                               : add_multiple(*a, *b, node->op == Op::Add ? 1 : -1);
  }
};

}  // namespace

bool PolynomialForm::is_near(const PolynomialForm& other, DType dtype) const {
  // Float32 constants are often written with six digits.
  const double tolerance = dtype == DType::Float32   ? 2e-6
                           : dtype == DType::Float64 ? 1e-15
                           : dtype == DType::Float16 ? 1e-3
                                                     : 8e-3;
  bool is_close = true;
  for_each_term(add_multiple(*this, other, -1), [&](double difference, size_t i, size_t j) {
    is_close = is_close && std::abs(difference) <= tolerance * std::abs(other.coefficients[j][i]);
  });
  return is_close;
}

std::optional<PolynomialForm> expand(const Graph& graph, ValueId value, ValueId x, ValueId gate) {
  return Expander{graph, x, gate}(value, kMaxExpansion);
}

std::vector<ValueId> arithmetic_sources(const Graph& graph, ValueId value) {
  std::vector<ValueId> sources{value};
  for (size_t i = 0; i < sources.size() && sources.size() < kMaxSources; ++i) {
    if (const Node* node = arithmetic_producer(graph, sources[i])) {
      for (const ValueId input : node->inputs) {
        if (!graph.values[input].constant && std::ranges::count(sources, input) == 0) {
          sources.push_back(input);
        }
      }
    }
  }
  return sources;
}

}  // namespace tenon::core
