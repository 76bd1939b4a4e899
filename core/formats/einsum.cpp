#include "formats/einsum.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// A tensor with one character for each axis. The axes of an ellipsis have the codes 1, 2, ...,
/// counted from the right, so that they line up as broadcasting does.
struct Labelled {
  Var value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }

  Shape extents(std::string_view some) const {
    Shape result;
    for (const char label : some) {
      result.push_back(value.extent(axis(label)));
    }
    return result;
  }

  Var arranged(std::string_view order) const {
    Extents permutation;
    for (const char label : order) {
      permutation.push_back(axis(label));
    }
    return value.transpose(permutation);
  }
};

bool is_letter(char label) {
  return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
}

/// Replaces any ellipsis with `count` labels.
std::string expand_ellipsis(std::string_view term, size_t count) {
  const size_t dots = term.find("...");
  std::string labels(term.substr(0, dots));
  const size_t position = labels.size();
  if (dots != std::string_view::npos) {
    labels += term.substr(dots + 3);
  }
  if (!std::ranges::all_of(labels, is_letter)) {
    throw invalid("\"{}\" may hold only letters and one ellipsis", term);
  }
  for (size_t code = 1; dots != std::string_view::npos && code <= count; ++code) {
    labels.insert(position, 1, static_cast<char>(code));
  }
  return labels;
}

void take_diagonals(Labelled& x) {
  for (size_t first = 0; first < x.labels.size();) {
    const char label = x.labels[first];
    const size_t second = x.labels.find(label, first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    const auto axis = static_cast<int64_t>(first);
    const Dim extent = x.value.extent(axis);
    x.value = x.value.move_axis(static_cast<int64_t>(second), axis + 1)
                  .unmerge(axis + 1, {extent})
                  .merge(axis, axis + 1)
                  .slice(axis, 0, extent, extent + 1);
    x.labels.erase(second, 1);
  }
}

/// Sums over the axes whose labels are not in `needed`.
void sum_others(Labelled& x, std::string_view needed) {
  for (size_t axis = x.labels.size(); axis-- > 0;) {
    if (needed.find(x.labels[axis]) == std::string_view::npos) {
      const auto index = static_cast<int64_t>(axis);
      x.value = x.value.reduce(Op::ReduceSum, {index}).squeeze(index);
      x.labels.erase(axis, 1);
    }
  }
}

/// The operand as [batch..., rows, columns].
Var as_matrices(const Labelled& x, const std::string& batch, const std::string& rows,
                const std::string& columns) {
  Shape shape = x.extents(batch);
  shape.push_back(product(x.extents(rows)));
  shape.push_back(product(x.extents(columns)));
  return x.arranged(batch + rows + columns).reshape(std::move(shape));
}

/// Gives both operands the same extent for a label that is summed over.
void broadcast_label(Labelled& a, Labelled& b, char label) {
  const Dim extent = broadcast(a.value.extent(a.axis(label)), b.value.extent(b.axis(label)));
  for (Labelled* x : {&a, &b}) {
    if (x->value.extent(x->axis(label)) == 1) {
      x->value = x->value.repeat(x->axis(label), extent, false);
    }
  }
}

Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  sum_others(a, needed + b.labels);
  sum_others(b, needed + a.labels);
  std::string batch;
  std::string rows;
  std::string inner;
  for (const char label : a.labels) {
    if (!b.has(label)) {
      rows += label;
    } else if (needed.find(label) != std::string::npos) {
      batch += label;
    } else {
      inner += label;
      broadcast_label(a, b, label);
    }
  }
  std::string columns = b.labels;
  std::erase_if(columns, [&](char label) { return a.has(label); });
  const Var result =
      matmul(as_matrices(a, batch, rows, inner), as_matrices(b, batch, inner, columns));
  return {result.unmerge(-2, a.extents(rows)).unmerge(-1, b.extents(columns)),
          batch + rows + columns};
}

/// With no "->", the result has the letters that occur once, in alphabetical order.
std::string implied_output(std::string_view terms) {
  std::string letters(terms);
  std::erase_if(letters, [&](char label) {
    return !is_letter(label) || terms.find(label) != terms.rfind(label);
  });
  std::ranges::sort(letters);
  return "..." + letters;
}

}  // namespace

Var einsum(std::string_view equation, const Vars& inputs) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  const std::string result_term =
      arrow == std::string::npos ? implied_output(terms) : text.substr(arrow + 2);
  if (std::ranges::count(terms, ',') + 1 != std::ssize(inputs)) {
    throw invalid("the equation \"{}\" is not for {} operands", equation, inputs.size());
  }
  std::vector<Labelled> operands;
  size_t widest_ellipsis = 0;
  for (const Var input : inputs) {
    const std::string_view term = take_until(terms, ',');
    const size_t spare = input.rank() - std::min(input.rank(), expand_ellipsis(term, 0).size());
    Labelled& operand = operands.emplace_back(Labelled{input, expand_ellipsis(term, spare)});
    if (operand.labels.size() != input.rank()) {
      throw invalid("\"{}\" does not fit {}", term, to_string(input.shape()));
    }
    widest_ellipsis = std::max(widest_ellipsis, spare);
    take_diagonals(operand);
  }
  const std::string output = expand_ellipsis(result_term, widest_ellipsis);
  Labelled result = operands.front();
  for (size_t next = 1; next < operands.size(); ++next) {
    std::string needed = output;
    for (size_t later = next + 1; later < operands.size(); ++later) {
      needed += operands[later].labels;
    }
    result = contract(result, operands[next], needed);
  }
  sum_others(result, output);
  if (result.labels.size() != output.size()) {
    throw invalid("the result \"{}\" repeats a letter, or has one that no operand has",
                  result_term);
  }
  return result.arranged(output);
}

}  // namespace tenon::core
