// Shape rules of the operators that only move elements.
#include <algorithm>
#include <utility>

#include "graph/rule_context.hpp"

namespace tenon::core::rules {
namespace {

void append(Shape& shape, const Shape& from, size_t begin, size_t end) {
  const auto part = std::span(from).subspan(begin, end - begin);
  shape.insert(shape.end(), part.begin(), part.end());
}

/// What GatherND reads, and so what ScatterND writes.
Shape indexed_shape(const Context& context, int64_t batch_axes) {
  const Shape& x = context.shape(0);
  const Shape& indices = context.shape(1, 1);
  const int64_t depth = indices.back().constant();
  if (batch_axes < 0 || std::cmp_greater_equal(batch_axes, indices.size()) ||
      std::cmp_greater(batch_axes + depth, x.size())) {
    throw invalid("indices of {} with {} batch axes do not fit {}", to_string(indices), batch_axes,
                  to_string(x));
  }
  for (size_t i = 0; std::cmp_less(i, batch_axes); ++i) {
    if (differs(x[i], indices[i])) {
      throw invalid("the batch axes of {} and {} differ", to_string(x), to_string(indices));
    }
  }
  Shape shape(indices.begin(), indices.end() - 1);
  append(shape, x, static_cast<size_t>(batch_axes + depth), x.size());
  return shape;
}

}  // namespace

Shapes reshape(const Context& context) {
  const Shape& shape = context.node.integers("shape");
  const Dim before = product(context.shape(0));
  const Dim after = product(shape);
  if (before.is_constant() && after.is_constant() && before != after) {
    throw invalid("cannot reshape {} to {}", to_string(context.shape(0)), to_string(shape));
  }
  return {shape};
}

Shapes transpose(const Context& context) {
  const Shape& x = context.shape(0);
  const Dims& permutation = context.bounded_list("permutation", x.size(), 0);
  Shape shape;
  for (const Dim& axis : permutation) {
    if (std::cmp_greater_equal(axis.constant(), x.size()) ||
        std::ranges::count(permutation, axis) != 1) {
      throw invalid("\"permutation\" must name each of the {} axes once", x.size());
    }
    shape.push_back(x[static_cast<size_t>(axis.constant())]);
  }
  return {std::move(shape)};
}

Shapes slice(const Context& context) {
  const Shape& x = context.shape(0);
  const Dims& starts = context.list("starts", x.size());
  const Dims& steps = context.list("steps", x.size());
  const Shape& shape = context.list("shape", x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    if (steps[i] == 0) {
      throw invalid("a slice's step cannot be 0");
    }
    if (!exceeds(shape[i], 0)) {
      continue;
    }
    for (const Dim& index : {starts[i], starts[i] + (shape[i] - 1) * steps[i]}) {
      if (exceeds(0, index) || exceeds(index, x[i] - 1)) {
        throw invalid("the slice reaches {} on axis {} of {}", index.to_string(), i, to_string(x));
      }
    }
  }
  return {shape};
}

Shapes concat(const Context& context) {
  Shape shape = context.shape(0);
  const size_t axis = context.axis(shape.size());
  for (size_t input = 1; input < context.inputs.size(); ++input) {
    const Shape& part = context.shape(input, shape.size(), shape.size());
    for (size_t i = 0; i < shape.size(); ++i) {
      if (i != axis && differs(shape[i], part[i])) {
        throw invalid("cannot join {} and {} along axis {}", to_string(context.shape(0)),
                      to_string(part), axis);
      }
      shape[i] = i == axis ? shape[i] + part[i] : more_exact(shape[i], part[i]);
    }
  }
  return {std::move(shape)};
}

Shapes pad(const Context& context) {
  Shape shape = context.shape(0);
  const Dims& pads = context.bounded_list("pads", 2 * shape.size(), 0);
  context.expect(1, {});
  for (size_t i = 0; i < shape.size(); ++i) {
    const Dim added = pads[i] + pads[shape.size() + i];
    if (shape[i] == 0 && exceeds(added, 0) && context.node.text("mode") != "constant") {
      throw invalid("an empty axis can only be padded with a constant");
    }
    shape[i] = shape[i] + added;
  }
  return {std::move(shape)};
}

Shapes expand(const Context& context) {
  const Shape& x = context.shape(0);
  const Shape& shape = context.list("shape", x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    if (differs(x[i], 1) && differs(x[i], shape[i])) {
      throw invalid("cannot expand {} to {}", to_string(x), to_string(shape));
    }
  }
  return {shape};
}

Shapes gather(const Context& context) {
  const Shape& x = context.shape(0);
  const Shape& indices = context.shape(1);
  const size_t axis = context.axis(x.size());
  Shape shape;
  append(shape, x, 0, axis);
  append(shape, indices, 0, indices.size());
  append(shape, x, axis + 1, x.size());
  return {std::move(shape)};
}

Shapes gather_elements(const Context& context) {
  const Shape& x = context.shape(0);
  const Shape& indices = context.shape(1, x.size(), x.size());
  const size_t axis = context.axis(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    if (i != axis && exceeds(indices[i], x[i])) {
      throw invalid("indices of {} reach beyond {}", to_string(indices), to_string(x));
    }
  }
  return {indices};
}

Shapes gather_nd(const Context& context) {
  return {indexed_shape(context, context.node.integer("batch_axes").constant())};
}

Shapes scatter_elements(const Context& context) {
  context.expect(2, gather_elements(context).front());
  return {context.shape(0)};
}

Shapes scatter_nd(const Context& context) {
  context.expect(2, indexed_shape(context, 0));
  return {context.shape(0)};
}

}  // namespace tenon::core::rules
