// Values that know their builder, so that a lowering reads like the formula that it implements.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/builder.hpp"

namespace tenon::core {

/// A value of a graph under construction, or nothing. Using nothing throws. Every axis given to a
/// member may be negative, counting from the end, and is checked.
class Var {
 public:
  Var() = default;
  Var(Builder& builder, ValueId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return id_ != kNoValue; }
  ValueId id() const { return id_; }
  Builder& builder() const;

  DType dtype() const;
  Shape shape() const;
  size_t rank() const;
  size_t axis(int64_t axis) const;
  Dim extent(int64_t axis) const;
  Dim count() const;

  /// Throws unless the rank is in this range. `role` names the value in the message.
  Var expect_rank(std::string_view role, size_t least, size_t most) const;

  /// See Builder::integers.
  Dims integers() const;
  Dim integer() const;

  /// Scalars of this value's type.
  Var like(double value) const;
  Var like_size(const Dim& value) const;

  Var cast(DType dtype) const;

  /// As float32 if it is a narrower float, for formulas of several steps.
  Var widened() const;

  Var reshape(Shape shape) const;
  Var flat() const;

  /// The only element, with rank 0.
  Var scalar() const;

  Var with_rank(size_t rank) const;

  /// All its elements along `axis` of `rank` axes.
  Var along(size_t axis, size_t rank) const;

  Var unsqueeze(int64_t axis) const;
  Var squeeze(int64_t axis) const;

  /// Makes one axis of those from `first` to `last`, inclusive.
  Var merge(int64_t first, int64_t last) const;

  /// Makes several axes of one.
  Var unmerge(int64_t axis, const Shape& extents) const;

  Var transpose(const Extents& permutation) const;
  Var move_axis(int64_t from, int64_t to) const;
  Var expand(Shape shape) const;
  Var slice(int64_t axis, const Dim& start, const Dim& count, const Dim& step = 1) const;
  Var reversed(int64_t axis) const;

  /// Repeats each entry of an axis in place (a a b b), or else the whole axis (a b a b).
  Var repeat(int64_t axis, const Dim& count, bool each_entry) const;

  /// Entry `index` of an axis, without that axis.
  Var pick(int64_t axis, const Dim& index) const;

  Var gather(int64_t axis, Var indices) const;
  Var gather_elements(int64_t axis, Var indices) const;

  /// With zeros.
  Var pad(int64_t axis, const Dim& before, const Dim& after) const;

  /// The axes keep extent 1.
  Var reduce(Op op, const Extents& axes) const;

  /// For operators with one input and no attributes.
  Var apply(Op op) const;

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = kNoValue;
};

using Vars = std::vector<Var>;

/// Builder::add, add_all and elementwise. The first input must be present.
Var emit(Op op, const Vars& inputs, Attributes attributes = {});
Vars emit_all(Op op, const Vars& inputs, Attributes attributes = {});
Var elementwise(Op op, const Vars& inputs, Attributes attributes = {});

std::vector<ValueId> ids_of(const Vars& vars);
Vars vars_of(Builder& builder, const std::vector<ValueId>& ids);

/// These broadcast as NumPy does. A number takes the other operand's type.
Var operator+(Var a, Var b);
Var operator-(Var a, Var b);
Var operator*(Var a, Var b);
Var operator/(Var a, Var b);
Var operator+(Var a, double b);
Var operator-(Var a, double b);
Var operator*(Var a, double b);
Var operator/(Var a, double b);
Var maximum(Var a, Var b);
Var minimum(Var a, Var b);
Var is_less(Var a, Var b);
Var is_equal(Var a, Var b);
Var both(Var a, Var b);
Var where(Var condition, Var a, Var b);

/// x * factor, or x itself if the factor is 1.
Var times(Var x, double factor);

/// x + addend, or x itself if there is none.
Var plus(Var x, Var addend);

/// NumPy's matmul, for operands of any rank.
Var matmul(Var a, Var b, bool transpose_a = false, bool transpose_b = false);

Var concat(const Vars& parts, int64_t axis);
Var stack(const Vars& parts, int64_t axis);
Var softmax(Var x, int64_t axis);
Var iota(Builder& builder, const Dim& count, DType dtype = DType::Int64);

/// Constants of rank 1, of int64 and of float32.
Var integer_list(Builder& builder, std::span<const int64_t> values);
Var float_list(Builder& builder, std::span<const float> values);

/// Checks an axis of a tensor of that rank, and counts it from the start.
size_t normalize_axis(int64_t axis, size_t rank);

/// first, first + 1, ..., end - 1.
Extents axis_range(size_t first, size_t end);

}  // namespace tenon::core
