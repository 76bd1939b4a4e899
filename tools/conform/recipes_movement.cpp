// Recipes for the operators that move elements.
#include <algorithm>

#include "proposal.hpp"

namespace tenon::conform::recipes {
namespace {

Shape small_shape(Random& random, size_t rank) {
  Shape shape(rank);
  for (Dim& extent : shape) {
    extent = random.chance(0.03) ? 0 : draw_extent(random, rank == 1 ? 40 : 6);
  }
  return shape;
}

/// Adds the indices of GatherElements or ScatterElements, and returns their shape.
Shape add_element_indices(Proposal& proposal) {
  Shape shape = proposal.first(1, 4);
  const size_t axis = proposal.axis(shape.size());
  const int64_t limit = proposal.draft.least(shape[axis]);
  for (Dim& extent : shape) {
    const int64_t most = proposal.draft.least(extent);
    extent = proposal.random.chance(0.7)
                 ? extent
                 : proposal.random.between(std::min<int64_t>(most, 1), most);
  }
  shape[axis] = limit == 0 ? 0 : draw_extent(proposal.random, 9);
  proposal.next(shape, Domain::indices({limit}));
  return shape;
}

/// Adds the indices of GatherND or ScatterND, and returns the shape of what they name.
Shape add_coordinates(Proposal& proposal, const Shape& x, size_t batch_axes) {
  const size_t depth = 1 + proposal.random.below(x.size() - batch_axes);
  Extents limits;
  for (size_t i = 0; i < depth; ++i) {
    limits.push_back(proposal.draft.least(x[batch_axes + i]));
  }
  Shape named = small_shape(proposal.random, proposal.random.below(3));
  named.insert(named.begin(), x.begin(), x.begin() + batch_axes);
  Shape indices = named;
  indices.emplace_back(static_cast<int64_t>(depth));
  proposal.next(indices, Domain::indices(limits));
  named.insert(named.end(), x.begin() + batch_axes + depth, x.end());
  return named;
}

/// Splits a fixed extent into two factors.
Shape factors_of(Random& random, const Dim& extent) {
  const int64_t factor = random.pick({2, 2, 3, 4, 5});
  if (extent.is_constant() && extent.constant() % factor == 0) {
    return {extent.constant() / factor, factor};
  }
  return {1, extent};
}

}  // namespace

void reshape(Proposal& proposal) {
  Shape shape;
  for (const Dim& extent : proposal.first(0, 5)) {
    if (!shape.empty() && proposal.random.chance(0.4)) {
      shape.back() = shape.back() * extent;
    } else if (proposal.random.chance(0.4)) {
      const Shape factors = factors_of(proposal.random, extent);
      shape.insert(shape.end(), factors.begin(), factors.end());
    } else if (extent != 1 || proposal.random.chance(0.5)) {
      shape.push_back(extent);
    }
  }
  if (proposal.random.chance(0.1)) {
    shape.emplace_back(1);
  }
  proposal.set_list("shape", shape);
}

void transpose(Proposal& proposal) {
  const size_t rank = proposal.first(2, 6).size();
  proposal.set_list("permutation", core::to_shape(proposal.random.permutation(rank)));
}

void slice(Proposal& proposal) {
  Random& random = proposal.random;
  Shape shape = proposal.first(1, 5);
  Dims starts(shape.size(), 0);
  Dims steps(shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t extent = proposal.draft.least(shape[axis]);
    if (extent == 0 || random.chance(0.4)) {
      continue;
    }
    const int64_t step = random.pick({1, 1, 1, 1, 2, 2, 3, -1, -2});
    const int64_t skipped = random.between(0, extent / 2);
    const int64_t left_over = random.between(0, (extent - skipped) / (random.chance(0.1) ? 1 : 2));
    starts[axis] = step > 0 ? Dim(skipped) : shape[axis] - 1 - skipped;
    steps[axis] = step;
    shape[axis] = core::ceil_div(shape[axis] - skipped - left_over, std::abs(step));
  }
  proposal.set_list("starts", starts);
  proposal.set_list("steps", steps);
  proposal.set_list("shape", shape);
}

void concat(Proposal& proposal) {
  const Shape first = proposal.first(1, 5);
  const size_t axis = proposal.axis(first.size());
  for (int64_t parts = proposal.random.between(1, 4); parts > 0; --parts) {
    Shape shape = first;
    if (proposal.random.chance(0.6)) {
      shape[axis] = proposal.random.chance(0.1) ? 0 : draw_extent(proposal.random, 17);
    }
    proposal.next(shape, {}, 0.3);
  }
}

void pad(Proposal& proposal) {
  Dims pads(2 * proposal.first(1, 4).size());
  for (Dim& amount : pads) {
    amount = proposal.random.pick({0, 0, 0, 0, 1, 1, 2, 3, 9});
  }
  proposal.set_list("pads", pads);
  proposal.next({});
}

void expand(Proposal& proposal) {
  Shape wanted = draw_shape(proposal.random, 1 + proposal.random.below(5));
  for (Dim& extent : wanted) {
    extent = proposal.random.chance(0.5) ? 1 : extent;
  }
  Shape shape = proposal.first(wanted, proposal.random.permutation(wanted.size()));
  for (Dim& extent : shape) {
    if (extent == 1 && proposal.random.chance(0.8)) {
      extent = small_shape(proposal.random, 1).front();
    }
  }
  proposal.set_list("shape", shape);
}

void gather(Proposal& proposal) {
  const Shape x = proposal.first(1, 4);
  const int64_t limit = proposal.draft.least(x[proposal.axis(x.size())]);
  const Shape shape =
      limit == 0 ? Shape{0} : small_shape(proposal.random, proposal.random.below(3));
  proposal.next(shape, Domain::indices({limit}));
}

void gather_elements(Proposal& proposal) {
  add_element_indices(proposal);
}

void gather_nd(Proposal& proposal) {
  const Shape x = proposal.first(1, 4);
  const size_t batch_axes = proposal.random.chance(0.5) ? 0 : proposal.random.below(x.size());
  proposal.set("batch_axes", static_cast<int64_t>(batch_axes));
  add_coordinates(proposal, x, batch_axes);
}

void scatter_elements(Proposal& proposal) {
  proposal.next(add_element_indices(proposal));
}

void scatter_nd(Proposal& proposal) {
  proposal.next(add_coordinates(proposal, proposal.first(1, 4), 0));
}

}  // namespace tenon::conform::recipes
