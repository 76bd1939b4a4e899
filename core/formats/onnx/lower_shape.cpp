// Operators that read a shape, or change it and leave the elements in order.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/axes.hpp"
#include "formats/onnx/body.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results identity(Call& call) {
  return call.item(0);
}

Results shape(Call& call) {
  const Shape extents = call.input(0).shape();
  const auto rank = std::ssize(extents);
  const auto place = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = place(call.integer("start", 0));
  const int64_t end = std::max(start, place(call.integer("end", rank)));
  Builder& builder = call.builder();
  return Var(builder,
             builder.sizes({extents.begin() + start, extents.begin() + end}, {end - start}));
}

Results size(Call& call) {
  return Var(call.builder(), call.builder().sizes({call.input(0).count()}, {}));
}

/// The extent that, with `others`, holds the elements of `source`.
Dim inferred_extent(const Shape& source, const Shape& others) {
  const Dim total = product(source);
  const Dim known = product(others);
  if (known != 0) {
    if (std::optional<Dim> quotient = exact_quotient(total, known)) {
      return *quotient;
    }
  }
  // With an empty batch on both sides, the answer is the one that holds for any other batch.
  const auto product_without_zeros = [](Shape extents) {
    std::ranges::transform(extents, extents.begin(), [](const Dim& dim) { return max(dim, 1); });
    return product(extents);
  };
  const Dim if_empty = floor_div(product_without_zeros(source), product_without_zeros(others));
  return known == 0 ? if_empty : select(known, floor_div(total, known), if_empty);
}

Results reshape(Call& call) {
  const Var x = call.input(0);
  const Shape source = x.shape();
  const bool zero_copies = !call.flag("allowzero");
  std::optional<Shape> target = call.list("shape", 1);
  if (!target) {
    throw invalid("the shape is missing");
  }
  Shape others = *target;
  Dims is_inferred(others.size(), 0);
  for (size_t i = 0; i < others.size(); ++i) {
    Dim& entry = others[i];
    // An entry that is computed from extents means itself, even where it comes to 0.
    if (entry.is_constant() || call.builder().depends_on_data(entry)) {
      is_inferred[i] = equal(entry, -1);
      const bool may_copy = zero_copies && i < source.size();
      entry = select(is_inferred[i], 1, may_copy ? select(entry, entry, source[i]) : entry);
    }
  }
  if (std::ranges::count(is_inferred, Dim(1)) > 1) {
    throw invalid("the shape may hold -1 only once");
  }
  if (std::ranges::count(is_inferred, Dim(0)) == std::ssize(others)) {
    return x.reshape(others);
  }
  const Dim inferred = inferred_extent(source, others);
  for (size_t i = 0; i < others.size(); ++i) {
    (*target)[i] = select(is_inferred[i], inferred, others[i]);
  }
  return x.reshape(std::move(*target));
}

Results flatten(Call& call) {
  const Var x = call.input(0);
  const Shape extents = x.shape();
  const int64_t given = call.integer("axis", 1);
  const size_t axis = given == std::ssize(extents) ? extents.size() : x.axis(given);
  return x.reshape(
      {product(std::span(extents).first(axis)), product(std::span(extents).subspan(axis))});
}

/// Whether fixing the extents of the inputs would make it a constant.
bool follows_from_inputs(const Graph& graph, const Dim& dim) {
  return std::ranges::all_of(dim.symbols(), [&](SymbolId id) {
    const Symbol& symbol = graph.symbols[id];
    return symbol.kind == Symbol::Kind::Extent && graph.values[symbol.value].producer == kNoNode;
  });
}

/// A rank cannot depend on data, so an axis whose extent does is kept, and must not come to 1.
Var squeeze_all(Call& call, Var x) {
  Shape kept;
  Dim changes_rank = 0;
  for (const Dim& extent : x.shape()) {
    const Dim is_one = equal(extent, 1);
    if (!follows_from_inputs(call.builder().graph(), is_one)) {
      changes_rank = max(changes_rank, is_one);
    } else if (fixed(is_one, "which axes have extent 1") != 0) {
      continue;
    }
    kept.push_back(extent);
  }
  return fail_if(call, changes_rank, x.reshape(kept),
                 "an extent that depends on data is 1, which would change the rank of this "
                 "Squeeze's result; export the model with the axes stated");
}

Results squeeze(Call& call) {
  const Var x = call.input(0);
  const Shape extents = x.shape();
  const Dims axes = normalize_axes(call.list("axes", 1).value_or(Dims()), extents.size());
  for (const Dim& axis : axes) {
    if (equal(entry_at(extents, axis), 1) == 0) {
      throw invalid("cannot remove axis {} of {}", axis.to_string(), to_string(extents));
    }
  }
  if (axes.empty()) {
    return squeeze_all(call, x);
  }
  return guard_axes(call, x, axes, x.rank()).reshape(remove_axes(extents, axes));
}

Results unsqueeze(Call& call) {
  const Var x = call.input(0);
  const std::optional<Dims> axes = call.list("axes", 1);
  if (!axes || axes->size() > TENON_MAX_RANK) {
    throw invalid("the axes are missing, or are more than {}", TENON_MAX_RANK);
  }
  const size_t rank = x.rank() + axes->size();
  const Dims places = normalize_axes(*axes, rank);
  return guard_axes(call, x, places, rank).reshape(insert_axes(x.shape(), places));
}

constexpr auto kRules = std::to_array<Rule>({
    {"Flatten", flatten},
    {"Identity", identity},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"Squeeze", squeeze},
    {"Unsqueeze", unsqueeze},
});

}  // namespace

Rules shape_rules() {
  return kRules;
}

}  // namespace tenon::core::onnx
