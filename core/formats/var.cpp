#include "formats/var.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {

size_t normalize_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    throw invalid("there is no axis {} in a tensor with {} axes", axis, rank);
  }
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Extents axis_range(size_t first, size_t end) {
  Extents axes(std::max(first, end) - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Builder& Var::builder() const {
  if (!*this) {
    throw invalid("an input is missing");
  }
  return *builder_;
}

DType Var::dtype() const {
  return builder().dtype(id_);
}

Shape Var::shape() const {
  return builder().shape(id_);
}

size_t Var::rank() const {
  return builder().rank(id_);
}

size_t Var::axis(int64_t axis) const {
  return normalize_axis(axis, rank());
}

Dim Var::extent(int64_t axis) const {
  return shape()[this->axis(axis)];
}

Dim Var::count() const {
  return product(shape());
}

Var Var::expect_rank(std::string_view role, size_t least, size_t most) const {
  if (rank() < least || rank() > most) {
    const bool is_low = rank() < least;
    const std::string_view bound = is_low ? "at least " : "at most ";
    throw invalid("{} is {}, but must have {}{} axes", role, to_string(shape()),
                  least == most ? "" : bound, is_low ? least : most);
  }
  return *this;
}

Dims Var::integers() const {
  return builder().integers(id_);
}

Dim Var::integer() const {
  return (is_constant(shape()) && count() == 1 ? *this : scalar()).integers().front();
}

Var Var::like(double value) const {
  if (is_integer(dtype())) {
    const int bits = static_cast<int>(8 * size_of(dtype()));
    const double end = std::ldexp(1, is_unsigned(dtype()) ? bits : bits - 1);
    if (std::isnan(value) || value < (is_unsigned(dtype()) ? 0 : -end) || value >= end) {
      throw invalid("{} cannot hold {}", name_of(dtype()), value);
    }
  }
  return {builder(), builder().scalar(value, dtype())};
}

Var Var::like_size(const Dim& value) const {
  return Var(builder(), builder().sizes({value}, {})).cast(dtype());
}

Var Var::cast(DType dtype) const {
  return {builder(), builder().cast(id_, dtype)};
}

Var Var::widened() const {
  return is_float(dtype()) && size_of(dtype()) < 4 ? cast(DType::Float32) : *this;
}

Var Var::reshape(Shape shape) const {
  return {builder(), builder().reshape(id_, std::move(shape))};
}

Var Var::flat() const {
  return reshape({count()});
}

Var Var::scalar() const {
  return reshape({});
}

Var Var::with_rank(size_t rank) const {
  return {builder(), builder().with_rank(id_, rank)};
}

Var Var::along(size_t axis, size_t rank) const {
  Shape result(rank, 1);
  result[normalize_axis(static_cast<int64_t>(axis), rank)] = count();
  return reshape(std::move(result));
}

Var Var::unsqueeze(int64_t axis) const {
  Shape result = shape();
  result.insert(result.begin() + normalize_axis(axis, result.size() + 1), 1);
  return reshape(std::move(result));
}

Var Var::squeeze(int64_t axis) const {
  return unmerge(axis, {});
}

Var Var::merge(int64_t first, int64_t last) const {
  Shape result = shape();
  const size_t begin = axis(first);
  const size_t end = std::max(begin, axis(last)) + 1;
  result[begin] = product(std::span(result).subspan(begin, end - begin));
  result.erase(result.begin() + begin + 1, result.begin() + end);
  return reshape(std::move(result));
}

Var Var::unmerge(int64_t axis, const Shape& extents) const {
  Shape result = shape();
  const auto place = result.erase(result.begin() + this->axis(axis));
  result.insert(place, extents.begin(), extents.end());
  return reshape(std::move(result));
}

Var Var::transpose(const Extents& permutation) const {
  return {builder(), builder().transpose(id_, permutation)};
}

Var Var::move_axis(int64_t from, int64_t to) const {
  Extents permutation = axis_range(0, rank());
  permutation.erase(permutation.begin() + axis(from));
  permutation.insert(permutation.begin() + axis(to), static_cast<int64_t>(axis(from)));
  return transpose(permutation);
}

Var Var::expand(Shape shape) const {
  const Var source = with_rank(shape.size());
  return emit(Op::Expand, {source}, {attribute::integers("shape", std::move(shape))});
}

Var Var::slice(int64_t axis, const Dim& start, const Dim& count, const Dim& step) const {
  const size_t index = this->axis(axis);
  Shape result = shape();
  Dims starts(result.size(), 0);
  Dims steps(result.size(), 1);
  result[index] = count;
  starts[index] = start;
  steps[index] = step;
  return emit(Op::Slice, {*this},
              {attribute::integers("starts", std::move(starts)),
               attribute::integers("steps", std::move(steps)),
               attribute::integers("shape", std::move(result))});
}

Var Var::reversed(int64_t axis) const {
  return slice(axis, extent(axis) - 1, extent(axis), -1);
}

Var Var::repeat(int64_t axis, const Dim& count, bool each_entry) const {
  if (count == 1) {
    return *this;
  }
  const size_t first = this->axis(axis);
  Shape result = shape();
  if (result[first] == 1) {
    result[first] = count;
    return expand(std::move(result));
  }
  const auto added = static_cast<int64_t>(first) + (each_entry ? 1 : 0);
  result.insert(result.begin() + added, count);
  return unsqueeze(added).expand(std::move(result)).merge(first, first + 1);
}

Var Var::pick(int64_t axis, const Dim& index) const {
  return slice(axis, index, 1).squeeze(axis);
}

Var Var::gather(int64_t axis, Var indices) const {
  return emit(Op::Gather, {*this, indices},
              {attribute::integer("axis", static_cast<int64_t>(this->axis(axis)))});
}

Var Var::gather_elements(int64_t axis, Var indices) const {
  return emit(Op::GatherElements, {*this, indices},
              {attribute::integer("axis", static_cast<int64_t>(this->axis(axis)))});
}

Var Var::pad(int64_t axis, const Dim& before, const Dim& after) const {
  Dims pads(2 * rank(), 0);
  pads[this->axis(axis)] = before;
  pads[rank() + this->axis(axis)] = after;
  return emit(Op::Pad, {*this},
              {attribute::integers("pads", std::move(pads)), attribute::text("mode", "constant")});
}

Var Var::reduce(Op op, const Extents& axes) const {
  Dims normalized;
  for (const int64_t entry : axes) {
    normalized.emplace_back(static_cast<int64_t>(axis(entry)));
  }
  return emit(op, {*this}, {attribute::integers("axes", std::move(normalized))});
}

Var Var::apply(Op op) const {
  return emit(op, {*this});
}

std::vector<ValueId> ids_of(const Vars& vars) {
  std::vector<ValueId> ids(vars.size());
  std::ranges::transform(vars, ids.begin(), &Var::id);
  return ids;
}

Vars vars_of(Builder& builder, const std::vector<ValueId>& ids) {
  Vars vars(ids.size());
  std::ranges::transform(ids, vars.begin(), [&](ValueId id) { return Var(builder, id); });
  return vars;
}

Vars emit_all(Op op, const Vars& inputs, Attributes attributes) {
  Builder& builder = inputs.front().builder();
  return vars_of(builder, builder.add_all(op, ids_of(inputs), std::move(attributes)));
}

Var emit(Op op, const Vars& inputs, Attributes attributes) {
  return emit_all(op, inputs, std::move(attributes)).front();
}

Var elementwise(Op op, const Vars& inputs, Attributes attributes) {
  Builder& builder = inputs.front().builder();
  return {builder, builder.elementwise(op, ids_of(inputs), std::move(attributes))};
}

Var operator+(Var a, Var b) {
  return elementwise(Op::Add, {a, b});
}

Var operator-(Var a, Var b) {
  return elementwise(Op::Sub, {a, b});
}

Var operator*(Var a, Var b) {
  return elementwise(Op::Mul, {a, b});
}

Var operator/(Var a, Var b) {
  return elementwise(Op::Div, {a, b});
}

Var maximum(Var a, Var b) {
  return elementwise(Op::Max, {a, b});
}

Var minimum(Var a, Var b) {
  return elementwise(Op::Min, {a, b});
}

Var is_less(Var a, Var b) {
  return elementwise(Op::Less, {a, b});
}

Var is_equal(Var a, Var b) {
  return elementwise(Op::Equal, {a, b});
}

Var both(Var a, Var b) {
  return elementwise(Op::And, {a, b});
}

Var operator+(Var a, double b) {
  return a + a.like(b);
}

Var operator-(Var a, double b) {
  return a - a.like(b);
}

Var operator*(Var a, double b) {
  return a * a.like(b);
}

Var operator/(Var a, double b) {
  return a / a.like(b);
}

Var where(Var condition, Var a, Var b) {
  return elementwise(Op::Where, {condition, a, b});
}

Var times(Var x, double factor) {
  if (factor == 1) {
    return x;
  }
  return is_float(x.dtype()) ? x * factor : (x.cast(DType::Float64) * factor).cast(x.dtype());
}

Var plus(Var x, Var addend) {
  return addend ? x + addend : x;
}

Var matmul(Var a, Var b, bool transpose_a, bool transpose_b) {
  a.expect_rank("the first factor", 1, TENON_MAX_RANK);
  b.expect_rank("the second factor", 1, TENON_MAX_RANK);
  if (b.rank() == 1) {
    return matmul(a, b.unsqueeze(1), transpose_a, false).squeeze(-1);
  }
  if (a.rank() == 1) {
    return matmul(a.unsqueeze(0), b, false, transpose_b).squeeze(-2);
  }
  return elementwise(
      Op::MatMul, {a, b},
      {attribute::flag("transpose_a", transpose_a), attribute::flag("transpose_b", transpose_b)});
}

Var concat(const Vars& parts, int64_t axis) {
  if (parts.empty()) {
    throw invalid("there is nothing to join");
  }
  return emit(Op::Concat, parts,
              {attribute::integer("axis", static_cast<int64_t>(parts.front().axis(axis)))});
}

Var stack(const Vars& parts, int64_t axis) {
  Vars layers;
  for (const Var part : parts) {
    layers.push_back(part.unsqueeze(axis));
  }
  return concat(layers, axis);
}

Var softmax(Var x, int64_t axis) {
  return emit(Op::Softmax, {x}, {attribute::integer("axis", static_cast<int64_t>(x.axis(axis)))});
}

Var iota(Builder& builder, const Dim& count, DType dtype) {
  return {builder,
          builder.add(Op::Iota, {},
                      {attribute::integer("count", count), attribute::dtype("to", dtype)})};
}

Var integer_list(Builder& builder, std::span<const int64_t> values) {
  return {builder,
          builder.constant(Tensor::from_integers(DType::Int64, {std::ssize(values)}, values))};
}

Var float_list(Builder& builder, std::span<const float> values) {
  Tensor tensor(DType::Float32, {std::ssize(values)});
  std::ranges::copy(values, tensor.mutable_data<float>());
  return {builder, builder.constant(std::move(tensor))};
}

}  // namespace tenon::core
