// Operators that make tensors: constants, ranges and random numbers.
#include <array>
#include <utility>

#include "formats/movement.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results constant(Call& call) {
  Builder& builder = call.builder();
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (const AttributeProto* value = call.find(name); value != nullptr && value->tensor) {
      return Item::of_constant(builder, *value->tensor);
    }
  }
  if (call.find("value_int") != nullptr) {
    return Var(builder, builder.sizes({call.integer("value_int")}, {}));
  }
  if (call.find("value_ints") != nullptr) {
    return integer_list(builder, call.integers("value_ints"));
  }
  if (call.find("value_float") != nullptr) {
    return Var(builder, builder.scalar(call.real("value_float"), DType::Float32));
  }
  if (call.find("value_floats") != nullptr) {
    return float_list(builder, call.reals("value_floats"));
  }
  call.check_all_used();
  throw invalid("it has no value");
}

Results constant_of_shape(Call& call) {
  Builder& builder = call.builder();
  const AttributeProto* given = call.find("value");
  if (given != nullptr && !given->tensor) {
    throw invalid("the attribute \"value\" holds no tensor");
  }
  const Var value(builder, given != nullptr ? builder.constant(given->tensor->get())
                                            : builder.scalar(0, DType::Float32));
  return value.scalar().expand(call.input(0).integers());
}

Results range(Call& call) {
  call.allow({"stash_type"});  // Narrow floats are always computed in float32.
  const auto operand = [&](size_t index) { return call.input(index).scalar().widened(); };
  return progression(operand(0), operand(1), operand(2)).cast(call.input(0).dtype());
}

Results eye_like(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 2, 2);
  const Var rows = iota(call.builder(), x.extent(0)).unsqueeze(1);
  const Var diagonals = iota(call.builder(), x.extent(1)) - rows;
  return is_equal(diagonals, rows.like_size(call.integer("k", 0)))
      .cast(call.dtype("dtype", x.dtype()));
}

Var draw(Call& call, Shape shape, DType dtype, std::string_view distribution) {
  int64_t seed = -1;
  if (const AttributeProto* given = call.find("seed")) {
    const bool is_int = given->type == AttributeProto::Type::Int;
    seed =
        (is_int ? call.integer("seed") : float_to_bits(call.real("seed")).constant()) & INT64_MAX;
  }
  Builder& builder = call.builder();
  return {builder,
          builder.add(
              Op::Random, {},
              {attribute::integers("shape", std::move(shape)), attribute::dtype("to", dtype),
               attribute::text("distribution", distribution), attribute::integer("seed", seed)})};
}

/// Takes the shape from the attribute, or for the "Like" forms from the input.
Var draw_result(Call& call, std::string_view distribution) {
  if (!call.node().op.ends_with("Like")) {
    return draw(call, to_shape(call.integers("shape")), call.dtype("dtype", DType::Float32),
                distribution);
  }
  const Var x = call.input(0);
  return draw(call, x.shape(), call.dtype("dtype", x.dtype()), distribution);
}

Results random_uniform(Call& call) {
  const double low = call.real("low", 0);
  return times(draw_result(call, "uniform"), call.real("high", 1) - low) + low;
}

Results random_normal(Call& call) {
  return times(draw_result(call, "normal"), call.real("scale", 1)) + call.real("mean", 0);
}

Results bernoulli(Call& call) {
  const Var chance = call.input(0).widened();
  return is_less(draw(call, chance.shape(), chance.dtype(), "uniform"), chance)
      .cast(call.dtype("dtype", call.input(0).dtype()));
}

Results multinomial(Call& call) {
  const Var logits = call.input(0).expect_rank("the input", 2, 2).widened();
  const Var bounds = emit(Op::Cumulate, {softmax(logits, 1)},
                          {attribute::integer("axis", 1), attribute::text("reduction", "add"),
                           attribute::flag("exclusive", false), attribute::flag("reverse", false)})
                         .unsqueeze(1);
  const Var drawn =
      draw(call, {logits.extent(0), call.positive("sample_size", 1), 1}, logits.dtype(), "uniform");
  // Scaling by the last bound, which is 1 only roughly, keeps every draw below it.
  const Var point = drawn * bounds.slice(2, logits.extent(1) - 1, 1);
  const Var passed = elementwise(Op::LessOrEqual, {bounds, point}).cast(DType::Int32);
  return passed.reduce(Op::ReduceSum, {2}).squeeze(2).cast(call.dtype("dtype", DType::Int32));
}

Results dropout(Call& call) {
  call.allow({"ratio", "is_test", "seed"});
  const Var x = call.input(0);
  const Var ratio = call.optional(1);
  const Var is_training = call.has(2) ? call.input(2).scalar() : Var();
  if (!is_training || is_known_to_be(is_training, 0)) {
    const Var kept = x.like(1).cast(call.opset() < 10 ? x.dtype() : DType::Bool);
    return {x, call.wants(1) ? kept.expand(x.shape()) : Var()};
  }
  const Var drawn = draw(call, x.shape(), DType::Float32, "uniform");
  const Var chance = where(
      is_training, ratio ? ratio.scalar().cast(drawn.dtype()) : drawn.like(0.5), drawn.like(0));
  const Var kept = elementwise(Op::LessOrEqual, {chance, drawn});
  return {where(kept, x / (chance.like(1) - chance).cast(x.dtype()), x.like(0)), kept};
}

constexpr auto kSourceRules = std::to_array<Rule>({
    {"Bernoulli", bernoulli},
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"Dropout", dropout},
    {"EyeLike", eye_like},
    {"Multinomial", multinomial},
    {"RandomNormal", random_normal},
    {"RandomNormalLike", random_normal},
    {"RandomUniform", random_uniform},
    {"RandomUniformLike", random_uniform},
    {"Range", range},
});

}  // namespace

Rules source_rules() {
  return kSourceRules;
}

}  // namespace tenon::core::onnx
