#include "proposal.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/decompositions.hpp"

namespace tenon::conform {
namespace {

template <typename Items, typename Item>
bool contains(const Items& items, const Item& item) {
  return std::ranges::find(items, item) != items.end();
}

std::string_view main_variable(Op op) {
  std::string_view types = find_declaration(op)->types;
  return take_until(types, ':');
}

std::vector<core::Signature::Operand> operands_of(const core::Signature& signature) {
  std::vector<core::Signature::Operand> operands = signature.inputs;
  operands.insert(operands.end(), signature.outputs.begin(), signature.outputs.end());
  return operands;
}

std::string_view draw_choice(Random& random, std::string_view choices) {
  std::vector<std::string_view> all;
  while (!choices.empty()) {
    all.push_back(take_until(choices, '|'));
  }
  // The first choice is the usual one, which has the fast paths.
  return random.chance(0.3) ? all.front() : random.pick(all);
}

void follow_recipe(Proposal& proposal) {
  struct Recipe {
    Op op;
    void (*follow)(Proposal&);
  };
  static constexpr auto kRecipes = std::to_array<Recipe>({
#define TENON_OPERATOR(code, constant, name, rule, ...) {Op::name, recipes::rule},
#include <tenon/operators.def>
#undef TENON_OPERATOR
  });
  std::ranges::find(kRecipes, proposal.op(), &Recipe::op)->follow(proposal);
}

}  // namespace

ValueId add_node(Draft& draft, Op op, const Given& given) {
  Proposal proposal(draft, op, given);
  follow_recipe(proposal);
  return proposal.commit();
}

std::vector<DType> main_dtypes(Op op) {
  for (const core::Signature::Operand& operand : operands_of(core::signature_of(op))) {
    if (operand.variable == main_variable(op)) {
      return operand.dtypes;
    }
  }
  return {DType::Float32};
}

Proposal::Proposal(Draft& into, Op op, const Given& given)
    : draft(into),
      random(into.random()),
      signature_(core::signature_of(op)),
      given_(given),
      node_{op} {
  draw_types();
  draw_attributes();
}

void Proposal::draw_types() {
  if (given_.first && !signature_.inputs.empty()) {
    require(contains(declared(0).dtypes, draft.dtype(*given_.first)));
    variables_.emplace(declared(0).variable, draft.dtype(*given_.first));
  }
  if (given_.dtype) {
    variables_.emplace(main_variable(op()), *given_.dtype);
  }
  for (const core::Signature::Operand& operand : operands_of(signature_)) {
    const bool is_usual = random.chance(0.6) && contains(operand.dtypes, DType::Float32);
    variables_.emplace(operand.variable, is_usual ? DType::Float32 : random.pick(operand.dtypes));
  }
}

void Proposal::draw_attributes() {
  node_.attributes = given_.attributes;
  for (const auto& [key, kind] : signature_.attributes) {
    const std::string name(key);
    if (kind == "bool") {
      set(attribute::flag(name, random.chance(0.5)));
    } else if (kind == "dtype") {
      set(attribute::dtype(name, variables_.at(signature_.outputs.front().variable)));
    } else if (kind == "float") {
      set(attribute::real(name, static_cast<float>(random.real(-0.5, 1.5))));
    } else if (kind.find('|') != std::string_view::npos) {
      set(attribute::text(name, draw_choice(random, kind)));
    }
  }
}

const core::Signature::Operand& Proposal::declared(size_t input) const {
  return signature_.inputs[std::min(input, signature_.inputs.size() - 1)];
}

void Proposal::next_product_extras(const Dim& columns) {
  if (core::is_integer_product(op())) {
    next({});
    next({random.chance(0.5) ? columns : 1}, {}, 0.8);
  } else if (op() != Op::MatMul) {
    next({columns}, {}, 0.8);
  }
}

DType Proposal::dtype(size_t input) const {
  return signature_.inputs.empty() ? DType::Float32 : variables_.at(declared(input).variable);
}

Shape Proposal::first(size_t least_rank, size_t most_rank, const Domain& domain) {
  const size_t rank = least_rank + random.below(most_rank - least_rank + 1);
  const Shape drawn = draw_shape(random, rank);
  Shape shape = first(drawn, random.permutation(rank), domain);
  require(shape.size() >= least_rank && shape.size() <= most_rank);
  return shape;
}

Shape Proposal::first(const Shape& shape, const Extents& free_axes, const Domain& domain) {
  node_.inputs = {given_.first ? *given_.first : draft.input(dtype(0), shape, domain, free_axes)};
  return draft.shape(node_.inputs[0]);
}

void Proposal::next(const Shape& shape, const Domain& domain, double constant_chance) {
  const size_t position = node_.inputs.size();
  if (declared(position).is_optional && random.chance(0.35)) {
    node_.inputs.push_back(core::kNoValue);
    return;
  }
  std::vector<ValueId> fitting;
  for (const ValueId value : draft.pool()) {
    if (draft.dtype(value) == dtype(position) && draft.shape(value) == shape) {
      fitting.push_back(value);
    }
  }
  const bool shares = domain.kind == Domain::Kind::Ordinary && !fitting.empty() &&
                      random.chance(draft.is_lone_node() ? 0.1 : 0.6);
  node_.inputs.push_back(shares ? random.pick(fitting)
                                : draft.operand(dtype(position), shape, domain, constant_chance));
}

Domain Proposal::perhaps_special() {
  return {draft.is_lone_node() && random.chance(0.3) ? Domain::Kind::Special
                                                     : Domain::Kind::Ordinary};
}

size_t Proposal::axis(size_t rank) {
  set("axis", static_cast<int64_t>(random.chance(0.3) ? rank - 1 : random.below(rank)));
  return node_.integer("axis").constant();
}

void Proposal::set(core::Attribute value) {
  if (std::ranges::count(given_.attributes, value.name, &core::Attribute::name) == 0) {
    std::erase_if(node_.attributes, [&](const auto& other) { return other.name == value.name; });
    node_.attributes.push_back(std::move(value));
  }
}

void Proposal::set_reals(const char* name, const std::vector<double>& values) {
  Dims bits;
  for (const double value : values) {
    bits.push_back(core::float_to_bits(static_cast<float>(value)));
  }
  set(attribute::reals(name, std::move(bits)));
}

ValueId Proposal::commit() {
  // The recipe for If and Loop adds its node itself, together with the bodies.
  return node_.is_control() ? draft.pool().back() : draft.add(op(), node_.inputs, node_.attributes);
}

}  // namespace tenon::conform
