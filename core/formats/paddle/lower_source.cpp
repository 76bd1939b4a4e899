// Operators that make tensors.
#include <array>
#include <charconv>
#include <limits>
#include <locale>
#include <sstream>

#include "formats/movement.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// It holds integers that the attribute `value`, a float, cannot.
Var parse_number(Builder& builder, std::string_view text, DType dtype) {
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error == std::errc() && end == text.data() + text.size()) {
    return integer_list(builder, Extents{whole}).scalar().cast(dtype);
  }
  double value = std::numeric_limits<double>::quiet_NaN();
  if (text.ends_with("inf")) {
    value = (text.starts_with('-') ? -1 : 1) * std::numeric_limits<double>::infinity();
  } else if (text != "nan") {
    std::istringstream stream{std::string(text)};
    stream.imbue(std::locale::classic());
    if (!(stream >> value)) {
      throw invalid("the attribute \"str_value\" is \"{}\", which is no number", text);
    }
  }
  return number_of(builder, value, dtype);
}

Var value_of(Call& call, DType fallback) {
  const DType dtype = call.dtype("dtype", fallback);
  const std::string_view text = call.text("str_value");
  const Var value = call.scalar("value", {"ValueTensor"}, dtype, 0);
  return text.empty() || call.has("ValueTensor") ? value
                                                 : parse_number(call.builder(), text, dtype);
}

Results fill_constant(Call& call) {
  return value_of(call, DType::Float32)
      .expand(call.list("shape", {"ShapeTensor", "ShapeTensorList"}));
}

Results fill_like(Call& call) {
  return value_of(call, call.input().dtype()).expand(call.input().shape());
}

Results fill_like_batch(Call& call) {
  Shape shape = call.list("shape");
  const size_t axis = normalize_axis(call.integer("output_dim_idx", 0), shape.size());
  shape[axis] = call.input("Input").extent(call.integer("input_dim_idx", 0));
  return value_of(call, DType::Float32).expand(shape);
}

Results assign_value(Call& call) {
  call.allow({"Target"});
  const DType dtype = call.dtype("dtype", DType::Float32);
  Var values = integer_list(call.builder(), {});
  if (const Var listed = listed_values(call, dtype)) {
    values = listed;
  }
  return call.operation().settings.contains("shape")
             ? values.cast(dtype).reshape(call.list("shape"))
             : values.cast(dtype);
}

Results range(Call& call) {
  const DType dtype = call.dtype("dtype", call.input("Start").dtype());
  const auto operand = [&](std::string_view slot) {
    return call.input(slot).scalar().cast(dtype).widened();
  };
  return progression(operand("Start"), operand("End"), operand("Step")).cast(dtype);
}

Results linspace(Call& call) {
  const DType dtype = call.dtype("dtype", DType::Float32);
  const Var start = call.input("Start").scalar().cast(dtype).cast(DType::Float64);
  const Var stop = call.input("Stop").scalar().cast(dtype).cast(DType::Float64);
  const Dim count = call.size("Num", {});
  const Var steps = iota(call.builder(), count, DType::Float64);
  return (start + (stop - start) * steps / steps.like_size(max(count - 1, 1))).cast(dtype);
}

Results eye(Call& call) {
  const Dim rows = call.size("num_rows", {});
  const Dim columns = call.size("num_columns", {}, -1);
  return is_equal(iota(call.builder(), rows).unsqueeze(1),
                  iota(call.builder(), columns == -1 ? rows : columns))
      .cast(call.dtype("dtype", DType::Float32));
}

constexpr auto kSourceRules = std::to_array<Rule>({
    {"assign_value", assign_value},
    {"eye", eye},
    {"fill_any_like fill_zeros_like", fill_like},
    {"fill_constant", fill_constant},
    {"fill_constant_batch_size_like", fill_like_batch},
    {"linspace", linspace},
    {"range", range},
});

}  // namespace

Var listed_values(Call& call, DType dtype) {
  Var found;
  for (const std::string_view name : {"values", "bool_values", "int32_values", "int64_values",
                                      "fp16_values", "fp32_values", "fp64_values"}) {
    const std::vector<double> reals = call.reals(name);
    if (reals.empty() || call.has(name)) {
      continue;
    }
    const Setting& setting = call.operation().settings.find(name)->second;
    Builder& builder = call.builder();
    found = setting.integers.size() == reals.size()
                ? integer_list(builder, setting.integers)
                : Var(builder,
                      builder.constant(Tensor::from_doubles(
                          is_float(dtype) ? dtype : DType::Float64, {std::ssize(reals)}, reals)));
  }
  return found ? found.cast(dtype) : found;
}

Rules source_rules() {
  return kSourceRules;
}

}  // namespace tenon::core::paddle
