// Draws one node. Its types, its optional inputs, and its flags and choices come from the
// operator's declaration; the recipe for its shape rule adds operands and the other attributes.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "draft.hpp"
#include "graph/signature.hpp"

namespace tenon::conform {

/// What the caller has settled already.
struct Given {
  std::optional<ValueId> first;  ///< The first operand.
  std::optional<DType> dtype;    ///< Of the first type variable.
  Attributes attributes;         ///< These replace whatever is drawn.
};

/// Adds a node to the draft and returns its first result. Throws Error if the draw does not fit.
ValueId add_node(Draft& draft, Op op, const Given& given = {});

/// The declared types of an operator's first type variable.
std::vector<DType> main_dtypes(Op op);

class Proposal {
 public:
  Proposal(Draft& into, Op op, const Given& given);

  Op op() const { return node_.op; }
  const Node& node() const { return node_; }
  DType dtype(size_t input) const;

  /// The shape of the first operand: the given one, or a new one of any shape in these ranks.
  Shape first(size_t least_rank, size_t most_rank, const Domain& domain = {});

  /// The same, where a new operand has `shape` and may vary along `free_axes`.
  Shape first(const Shape& shape, const Extents& free_axes, const Domain& domain = {});

  /// Appends the next operand, unless it is optional and left out.
  void next(const Shape& shape, const Domain& domain = {}, double constant_chance = 0.5);

  /// Appends what follows the factors of a product: a bias if the operator has one, or zero points.
  void next_product_extras(const Dim& columns);

  /// Special for some lone nodes, and otherwise Ordinary.
  Domain perhaps_special();

  /// Draws the attribute `axis`.
  size_t axis(size_t rank);

  void set(core::Attribute value);
  void set(const char* name, const Dim& value) { set(attribute::integer(name, value)); }
  void set_list(const char* name, Dims values) {
    set(attribute::integers(name, std::move(values)));
  }
  void set_real(const char* name, double value) {
    set(attribute::real(name, static_cast<float>(value)));
  }
  void set_reals(const char* name, const std::vector<double>& values);

  ValueId commit();

  Draft& draft;
  Random& random;

 private:
  const core::Signature::Operand& declared(size_t input) const;
  void draw_types();
  void draw_attributes();

  const core::Signature& signature_;
  const Given& given_;
  std::map<std::string_view, DType> variables_;
  Node node_;
};

/// One for each shape rule of operators.def, by the rule's name.
namespace recipes {
#define TENON_OPERATOR(code, constant, name, rule, ...) void rule(Proposal& proposal);
#include <tenon/operators.def>
#undef TENON_OPERATOR
}  // namespace recipes

}  // namespace tenon::conform
