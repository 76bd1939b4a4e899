#include "graph/rule_context.hpp"

#include <algorithm>

#include "graph/decompositions.hpp"

namespace tenon::core::rules {
namespace {

std::string_view input_name(const Node& node, size_t input) {
  const auto& declared = signature_of(node.op).inputs;
  return declared[std::min(input, declared.size() - 1)].name;
}

}  // namespace

const Shape& Context::shape(size_t input, size_t least, size_t most) const {
  const Shape& result = shape(input);
  if (result.size() < least || result.size() > most) {
    throw invalid("\"{}\" is {}, but must have {}{} axes", input_name(node, input),
                  to_string(result), least == most ? "" : "at least ", least);
  }
  return result;
}

void Context::expect(size_t input, const Shape& expected) const {
  const auto may_match = [](const Dim& a, const Dim& b) { return !differs(a, b); };
  if (has(input) && !std::ranges::equal(shape(input), expected, may_match)) {
    throw invalid("\"{}\" is {}, but must be {}", input_name(node, input), to_string(shape(input)),
                  to_string(expected));
  }
}

void Context::expect_product_extras(const Dim& columns) const {
  if (!is_integer_product(node.op)) {
    expect(2, {columns});
    return;
  }
  expect(2, {});
  if (has(3) && shape(3, 1, 1)[0] != 1) {
    expect(3, {columns});
  }
}

const Dims& Context::list(std::string_view name, size_t count) const {
  const Dims& values = node.integers(name);
  if (values.size() != count) {
    throw invalid("\"{}\" has {} entries, but must have {}", name, values.size(), count);
  }
  return values;
}

const Dims& Context::bounded_list(std::string_view name, size_t count, int64_t least) const {
  const Dims& values = list(name, count);
  for (const Dim& value : values) {
    if (exceeds(least, value) || exceeds(value, INT32_MAX)) {
      throw invalid("\"{}\" holds {}, but must be from {} to {}", name, value.to_string(), least,
                    INT32_MAX);
    }
  }
  return values;
}

size_t Context::axis(size_t rank) const {
  const int64_t value = node.integer("axis").constant();
  if (value < 0 || static_cast<size_t>(value) >= rank) {
    throw invalid("there is no axis {} in a tensor with {} axes", value, rank);
  }
  return static_cast<size_t>(value);
}

Shape broadcast_axes(const Shape& a, const Shape& b, size_t count) {
  Shape result;
  result.reserve(a.size());
  for (size_t i = 0; i < count; ++i) {
    if (a.size() != b.size() ||
        (a[i] != b[i] && differs(a[i], 1) && differs(b[i], 1) && differs(a[i], b[i]))) {
      throw invalid("cannot broadcast {} with {}", to_string(a), to_string(b));
    }
    result.push_back(broadcast(a[i], b[i]));
  }
  return result;
}

}  // namespace tenon::core::rules
