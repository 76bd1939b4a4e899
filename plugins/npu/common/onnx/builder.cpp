#include "builder.hpp"

#include <cstring>
#include <utility>

namespace tenon::npu::onnx {

void refuse(const std::string& reason) {
  throw Error(TENON_UNSUPPORTED, reason);
}

std::optional<Meaning> Builder::rounding() const {
  const bool is_converted = reader_ && reader_->op() == Op::Quantize;
  return output_meaning(is_converted ? *reader_ : node_.value());
}

void Builder::begin(const sdk::Node& node, const std::optional<sdk::Node>& reader) {
  reader_ = reader;
  node_ = node;
  names_in_node_ = 0;
}

Name Builder::fresh_name() {
  return Name(kNodePrefix) + std::to_string(node_->index()) + "_" +
         std::to_string(names_in_node_++);
}

std::optional<Meaning> Builder::meaning_of_input(size_t i) const {
  return i < selected_inputs(*node_) ? meanings_.of(node_->output()) : input_meaning(*node_, i);
}

Name Builder::input(size_t i) {
  return node_->has_input(i) ? read(node_->input(i), meaning_of_input(i)) : Name();
}

Name Builder::read(const sdk::Value& value, const std::optional<Meaning>& meaning) {
  if (!meaning) {
    return stored(value);
  }
  if (value.is_constant()) {
    return read_as(value, to_integers(value.shape()), meaning);
  }
  const Meaning own = meanings_.of(value);
  if (!meaning->is_uniform() || own == *meaning) {
    return dequantize(stored(value), *meaning);
  }
  // A compiler would keep only one of a tensor's two meanings, so the second gets its own tensor.
  const double scale = meaning->scales[0];
  const Name reals = dequantize(stored(value), own);
  const Name scaled = add("Mul", {reals, scalar(DType::Float32, scale / own.scales[0])});
  const double shift = scale * (own.zero_points[0] - meaning->zero_points[0]);
  return round_trip(add("Add", {scaled, scalar(DType::Float32, shift)}), meaning);
}

Name Builder::read_as(const sdk::Value& constant, Integers shape,
                      const std::optional<Meaning>& meaning) {
  const Name name = borrow(constant, std::move(shape));
  return meaning ? dequantize(name, *meaning) : name;
}

Name Builder::borrow(const sdk::Value& constant, Integers shape) {
  Name name = fresh_name();
  graph_.initializers.push_back({{name, constant.dtype(), std::move(shape)},
                                 std::string_view(constant.data<char>(), constant.bytes())});
  return name;
}

Name Builder::stored(const sdk::Value& value) {
  Name& name = names_[value.index()];
  if (name.empty() && value.is_constant()) {
    name = borrow(value, to_integers(value.shape()));
  } else if (name.empty()) {
    name = "tenon_input_" + std::to_string(input_values_.size());
    input_values_.push_back(value.index());
    graph_.inputs.push_back({name, value.dtype(), to_integers(value.shape())});
  }
  return name;
}

void Builder::output(const Name& reals, size_t i) {
  const sdk::Value value = node_->output(i);
  const std::optional<Meaning> meaning =
      selected_inputs(*node_) != 0 ? meanings_.of(value) : output_meaning(*node_, i);
  bind(value, meaning ? quantize(reals, *meaning) : reals);
}

Name Builder::add(std::string_view type, std::vector<Name> inputs,
                  std::vector<Attribute> attributes) {
  while (inputs.back().empty()) {
    inputs.pop_back();
  }
  graph_.nodes.push_back({type, std::move(inputs), {}, std::move(attributes)});
  return add_result();
}

Name Builder::add_result() {
  return graph_.nodes.back().outputs.emplace_back(fresh_name());
}

Name Builder::reshape(const Name& x, std::span<const int64_t> shape) {
  return add("Reshape", {x, integers(shape)});
}

Name Builder::convert(std::string_view type, const Name& x, const Meaning& meaning) {
  Integers shape;
  std::vector<Attribute> attributes;
  if (!meaning.is_uniform()) {
    shape = {std::ssize(meaning.scales)};
    attributes = {{"axis", meaning.axis}};
  }
  const std::vector<double> scales(meaning.scales.begin(), meaning.scales.end());
  const std::vector<double> zeros(meaning.zero_points.begin(), meaning.zero_points.end());
  return add(type,
             {x, constant(DType::Float32, shape, scales), constant(meaning.dtype, shape, zeros)},
             std::move(attributes));
}

Name Builder::quantize(const Name& reals, const Meaning& meaning) {
  return convert("QuantizeLinear", reals, meaning);
}

Name Builder::dequantize(const Name& levels, const Meaning& meaning) {
  return convert("DequantizeLinear", levels, meaning);
}

Name Builder::round_trip(const Name& reals, const std::optional<Meaning>& meaning) {
  return meaning ? dequantize(quantize(reals, *meaning), *meaning) : reals;
}

Name Builder::constant(DType dtype, Integers shape, std::span<const double> elements) {
  std::string bytes(elements.size() * size_of(dtype), '\0');
  visit_dtype(dtype, [&]<typename T>(std::type_identity<T>) {
    using Number = std::conditional_t<std::is_class_v<T>, float, T>;
    for (size_t i = 0; i < elements.size(); ++i) {
      const T element(static_cast<Number>(elements[i]));
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
  });
  Name name = fresh_name();
  graph_.initializers.push_back({{name, dtype, std::move(shape)}, std::move(bytes)});
  return name;
}

Name Builder::integers(std::span<const int64_t> elements) {
  const std::vector<double> numbers(elements.begin(), elements.end());
  return constant(DType::Int64, {std::ssize(elements)}, numbers);
}

}  // namespace tenon::npu::onnx
