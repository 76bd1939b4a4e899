// Recipes for the operators that compute with their operands' elements.
#include <limits>

#include "proposal.hpp"

namespace tenon::conform::recipes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Domain domain_of_function(Proposal& proposal) {
  Domain any = proposal.perhaps_special();
  switch (proposal.op()) {
    case Op::Sqrt:
    case Op::Log:
    case Op::Acosh:
      return any.kind == Domain::Kind::Special ? any : Domain::range(0, 9);
    case Op::Asin:
    case Op::Acos:
    case Op::Atanh:
      return any.kind == Domain::Kind::Special ? any : Domain::range(-1, 1);
    case Op::Cast:
      return proposal.random.chance(0.3) ? Domain::range(-300, 300) : any;
    default:
      return any;
  }
}

/// A shape that broadcasts with `shape`: the same, a scalar, a vector along one axis, or any mix.
Shape partner_of(Random& random, Shape shape) {
  const int style = random.pick({0, 0, 1, 2, 2, 3, 3});
  const size_t kept = random.below(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (style == 3 && shape[axis] == 1 && random.chance(0.5)) {
      shape[axis] = draw_extent(random, 17);
    } else if (style == 1 || (style == 2 && axis != kept) || (style == 3 && random.chance(0.4))) {
      shape[axis] = 1;
    }
  }
  return shape;
}

Domain domain_of_second(Proposal& proposal) {
  const bool is_real = is_float(proposal.dtype(1));
  switch (proposal.op()) {
    case Op::Div:
      return is_real && proposal.random.chance(0.3) ? proposal.perhaps_special()
                                                    : Domain{Domain::Kind::NonZero};
    case Op::Mod:
      return {Domain::Kind::NonZero};
    case Op::Shift:
      return Domain::range(-1, proposal.random.pick({9, 66}));
    case Op::Quantize:
    case Op::Dequantize:
      return proposal.random.chance(0.3) ? Domain::range(0.5, 0.5) : Domain::range(0.01, 0.3);
    case Op::Pow: {
      const double usual = proposal.random.pick({-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 2.0, 3.0});
      return proposal.random.chance(0.6) ? Domain::range(usual, usual) : proposal.perhaps_special();
    }
    default:
      return proposal.perhaps_special();
  }
}

}  // namespace

void same(Proposal& proposal) {
  proposal.first(0, 5, domain_of_function(proposal));
  if (proposal.op() == Op::Clip) {
    proposal.set_real("min", proposal.random.pick({0.0, 0.0, -1.5, 0.5, -kInfinity}));
    proposal.set_real("max", proposal.random.pick({6.0, 1.0, 0.25, kInfinity}));
  }
}

void bit_cast(Proposal& proposal) {
  proposal.first(0, 3);
  std::vector<DType> as_wide;
  for (const DType dtype : core::signature_of(Op::BitCast).outputs.front().dtypes) {
    if (size_of(dtype) == size_of(proposal.dtype(0))) {
      as_wide.push_back(dtype);
    }
  }
  proposal.set(attribute::dtype("to", proposal.random.pick(as_wide)));
}

void broadcast(Proposal& proposal) {
  const Shape shape = proposal.first(0, 5, proposal.perhaps_special());
  const Shape second = partner_of(proposal.random, shape);
  proposal.next(second, domain_of_second(proposal));
  if (core::signature_of(proposal.op()).inputs.size() == 3) {
    proposal.next(proposal.random.chance(0.6) ? second : partner_of(proposal.random, shape));
  }
}

void iota(Proposal& proposal) {
  proposal.set("count", draw_shape(proposal.random, 1).front());
}

void random(Proposal& proposal) {
  proposal.set_list("shape", draw_shape(proposal.random, proposal.random.below(4)));
  proposal.set("seed", proposal.random.between(-1, 9));
}

void reduce(Proposal& proposal) {
  const bool is_product = proposal.op() == Op::ReduceProd;
  const bool is_extreme = proposal.op() == Op::ReduceMax || proposal.op() == Op::ReduceMin;
  // Factors near 1 keep a long product from overflowing in one order and not in another.
  const Domain domain =
      is_product ? Domain::range(0.97, 1.03) : (is_extreme ? proposal.perhaps_special() : Domain{});
  const Shape shape = proposal.first(0, 5, domain);
  const size_t rank = shape.size();
  Extents axes = proposal.random.permutation(rank);
  axes.resize(rank == 0 || proposal.random.chance(0.05) ? 0 : 1 + proposal.random.below(rank));
  if (is_product && !proposal.draft.is_lone_node()) {
    // Another node's result may hold any factors, so there can only be a few.
    Dim factors = 1;
    for (const int64_t axis : axes) {
      factors = factors * shape[axis];
    }
    require(factors.is_constant() && factors.constant() <= 16);
  }
  proposal.set_list("axes", core::to_shape(axes));
}

void arg_reduce(Proposal& proposal) {
  proposal.axis(proposal.first(1, 4, proposal.perhaps_special()).size());
}

void along_axis(Proposal& proposal) {
  Domain domain;
  if (proposal.op() == Op::Cumulate) {
    domain = proposal.node().text("reduction") == "mul" ? Domain::range(0.97, 1.03) : Domain{};
  } else if (proposal.draft.is_lone_node()) {
    domain =
        proposal.random.pick({Domain{}, Domain{Domain::Kind::Masked}, Domain::range(-60, 200)});
  }
  proposal.axis(proposal.first(1, 4, domain).size());
}

void top_k(Proposal& proposal) {
  const Shape shape = proposal.first(1, 4, proposal.perhaps_special());
  const Dim& extent = shape[proposal.axis(shape.size())];
  const int64_t some = proposal.random.between(0, proposal.draft.least(extent));
  proposal.set("k", proposal.random.chance(0.2) ? extent : Dim(some));
}

void normalize(Proposal& proposal) {
  // A mean far from zero exposes a variance computed as a difference of squares.
  const Domain domain = proposal.random.chance(0.2) ? Domain::range(99, 101) : Domain{};
  const Shape shape = proposal.first(1, 4, domain);
  for (size_t i = 1; i < core::signature_of(proposal.op()).inputs.size(); ++i) {
    proposal.next({shape.back()}, {}, 0.8);
  }
  proposal.set_real("epsilon", proposal.random.pick({1e-5, 1e-6, 1e-2}));
}

void mat_mul(Proposal& proposal) {
  Random& random = proposal.random;
  Shape wanted(random.pick({0, 0, 1, 1, 2, 3}));
  for (Dim& extent : wanted) {
    extent = random.between(1, 3);
  }
  const int64_t most = random.chance(0.1) ? 300 : 70;
  wanted.push_back(random.chance(0.02) ? 0 : draw_extent(random, most));
  wanted.push_back(random.chance(0.02) ? 0 : draw_extent(random, most));
  const Shape a = proposal.first(wanted, random.permutation(wanted.size()));
  require(a.size() >= 2);

  const Dim& depth = a[a.size() - (proposal.node().flag("transpose_a") ? 2 : 1)];
  const Dim columns = random.chance(0.02) ? 0 : draw_extent(random, most);
  Shape b(a.begin(), a.end() - 2);
  b = random.chance(0.4) ? Shape(b.size(), 1) : partner_of(random, b);
  const bool is_transposed = proposal.node().flag("transpose_b");
  b.insert(b.end(), {is_transposed ? columns : depth, is_transposed ? depth : columns});
  proposal.next(
      b, is_float(proposal.dtype(1)) ? Domain::weights(proposal.draft.least(depth)) : Domain{});
  proposal.next_product_extras(columns);
}

void attention(Proposal& proposal) {
  Random& random = proposal.random;
  Shape wanted(random.pick({0, 1, 2, 2}), random.between(1, 3));
  wanted.insert(wanted.end(), {draw_extent(random, 70), draw_extent(random, 70)});
  const Shape query = proposal.first(wanted, random.permutation(wanted.size() - 1));
  require(query.size() >= 2);

  const Shape batch(query.begin(), query.end() - 2);
  const auto matrices = [&](double sharing_chance, const Dim& rows, const Dim& columns) {
    Shape shape = random.chance(sharing_chance) ? partner_of(random, batch) : batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const Dim& queries = query[query.size() - 2];
  const Dim keys = random.chance(0.3) ? queries : draw_shape(random, 1).front();
  require(proposal.draft.least(300 - keys) >= 0);
  const Dim width = random.chance(0.6) ? query.back() : draw_extent(random, 70);
  proposal.next(matrices(0.3, keys, query.back()), {}, 0.1);
  proposal.next(matrices(0.3, keys, width), {}, 0.1);
  const Dim mask_rows = random.chance(0.5) ? queries : 1;
  const Dim mask_columns = random.chance(0.9) ? keys : 1;
  const bool hides = proposal.draft.is_lone_node() && random.chance(0.5);
  proposal.next(matrices(0.7, mask_rows, mask_columns),
                hides ? Domain{Domain::Kind::Masked} : Domain::range(-3, 0));
  proposal.next(matrices(0.7, random.chance(0.5) ? queries : 1, random.chance(0.9) ? keys : 1));
  proposal.next({}, Domain::range(-30, 0), 0.9);
  proposal.set_real("scale", random.pick({0.125, 0.3, 1.0}));
}

void det(Proposal& proposal) {
  const int64_t order = proposal.random.between(0, 5);
  Shape shape(proposal.random.below(3), 2);
  shape.insert(shape.end(), {order, order});
  const Shape matrices = proposal.first(shape, shape.size() > 2 ? Extents{0} : Extents{});
  require(!matrices.empty() && proposal.draft.least(5 - matrices.back()) >= 0);
}

void dft(Proposal& proposal) {
  Shape shape(proposal.random.below(3), 3);
  shape.insert(shape.end(), {draw_extent(proposal.random, 400), 2});
  proposal.first(shape, proposal.random.permutation(shape.size() - 1));
}

void non_zero(Proposal& proposal) {
  proposal.first(0, 4, proposal.perhaps_special());
}

void unique(Proposal& proposal) {
  const Shape shape{proposal.random.between(0, 40), proposal.random.between(0, 3)};
  proposal.first(shape, {0}, proposal.perhaps_special());
}

void recurrent(Proposal& proposal) {
  Random& random = proposal.random;
  const Shape wanted{random.between(0, 6), random.between(random.chance(0.1) ? 0 : 1, 5),
                     draw_extent(random, 40)};
  const Shape x = proposal.first(wanted, {0, 1});
  require(x.size() == 3 && proposal.draft.least(12 - x[0]) >= 0);
  const size_t activations = proposal.op() == Op::Lstm ? 3 : (proposal.op() == Op::Gru ? 2 : 1);
  const int64_t units = draw_extent(random, 40);
  const int64_t rows = units * (proposal.op() == Op::Lstm ? 4 : (proposal.op() == Op::Gru ? 3 : 1));
  // Small recurrent weights keep errors from growing with each step.
  proposal.next({rows, x[2]}, Domain::weights(4 * proposal.draft.least(x[2])), 0.8);
  proposal.next({rows, units}, Domain::weights(16 * units), 0.8);
  proposal.next({2 * rows}, Domain::range(-0.5, 0.5), 0.8);
  proposal.next({x[1]}, Domain::range(0, static_cast<double>(proposal.draft.least(x[0]))));
  proposal.next({x[1], units}, Domain::range(-1, 1), 0.3);
  if (proposal.op() == Op::Lstm) {
    proposal.next({x[1], units}, Domain::range(-1, 1), 0.3);
    proposal.next({3 * units}, Domain::range(-0.2, 0.2), 0.8);
  }
  const double alpha = random.real(0.1, 0.3);
  std::vector<double> alphas{alpha, alpha + 0.1, alpha - 0.05};
  std::vector<double> betas{0.5, 0.1, 0.3};
  alphas.resize(activations);
  betas.resize(activations);
  proposal.set_reals("alphas", alphas);
  proposal.set_reals("betas", betas);
  proposal.set_real("clip", random.chance(0.7) ? kInfinity : 0.75);
  if (random.chance(0.5)) {
    for (const auto& [name, kind] : core::signature_of(proposal.op()).attributes) {
      if (name.size() == 1) {
        proposal.set(attribute::text(std::string(name), kind.substr(0, kind.find('|'))));
      }
    }
  }
}

}  // namespace tenon::conform::recipes
