#include "formats/paddle/call.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/axes.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// Attributes of any operator that only steer Paddle's tools, its training or its choice of kernel.
bool is_annotation(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>({
      "activation_bits",
      "bit_length",
      "cudnn_exhaustive_search",
      "exhaustive_search",
      "force_cpu",
      "force_fp32_output",
      "inplace",
      "is_test",
      "mkldnn_data_type",
      "name",
      "onednn_data_type",
      "op_device",
      "op_namescope",
      "op_role",
      "op_role_var",
      "origin_id",
      "place",
      "place_type",
      "quantization_type",
      "skip_quant",
      "stop_gradient",
      "struct_name",
      "use_addto",
      "use_cudnn",
      "use_mkldnn",
      "use_onednn",
      "use_quantizer",
      "weight_bits",
      "with_quant_attr",
      "workspace_size_MB",
      "x_data_format",
      "y_data_format",
  });
  // Calibration names a range after a slot and a place in it, as in "Out0_threshold". The names
  // with "Scale_" are for oneDNN's own int8 kernels.
  const std::string_view stem = name.substr(0, name.rfind('_'));
  const std::string_view kind = name.substr(stem.size());
  const bool is_range = name == "out_threshold" || name.ends_with("_input_scale") ||
                        (!stem.empty() && stem.back() >= '0' && stem.back() <= '9' &&
                         (kind == "_threshold" || kind == "_min" || kind == "_max"));
  return is_range || name.starts_with("Scale_") || std::ranges::count(kNames, name) != 0;
}

Error missing(std::string_view name) {
  return invalid("the attribute \"{}\" is missing, or is not one number", name);
}

}  // namespace

std::vector<Item> Call::items(std::string_view slot) {
  used_.push_back(slot);
  std::vector<Item> all;
  for (const std::string& name : operation_.input(slot)) {
    all.push_back(scope_.find(name));
  }
  return all;
}

Item Call::item(std::string_view slot) {
  std::vector<Item> all = items(slot);
  if (all.size() != 1) {
    throw invalid("the input \"{}\" has {} values, but must have one", slot, all.size());
  }
  return std::move(all.front());
}

Var Call::input(std::string_view slot) {
  return item(slot).as_tensor();
}

Var Call::optional(std::string_view slot) {
  return has(slot) ? input(slot) : Var();
}

Vars Call::inputs(std::string_view slot) {
  Vars all;
  for (const Item& item : items(slot)) {
    const Vars parts = item.array.value_or(Vars{item.tensor});
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return all;
}

void Call::allow(Words names) {
  used_.insert(used_.end(), names.begin(), names.end());
}

const Setting* Call::find(std::string_view name) {
  used_.push_back(name);
  if (!has(name)) {
    const auto found = operation_.settings.find(name);
    return found != operation_.settings.end() ? &found->second : nullptr;
  }
  Setting& setting = read_from_operands_[name] = {};
  for (const Var operand : inputs(name)) {
    const std::optional<Tensor> known = builder().constant_of(operand.id());
    if (!known) {
      throw NeedsSizes(fmt::format("\"{}\" is not known before the run", name));
    }
    for (int64_t i = 0; i < known->count(); ++i) {
      if (is_float(known->dtype())) {
        setting.reals.push_back(known->as_double(i));
      } else {
        setting.add_integer(known->as_integer(i));
      }
    }
  }
  return &setting;
}

std::vector<double> Call::reals(std::string_view name) {
  const Setting* setting = find(name);
  if (setting != nullptr && !setting->text.empty()) {
    throw invalid("the attribute \"{}\" is text, but must be numbers", name);
  }
  return setting != nullptr ? setting->reals : std::vector<double>();
}

Extents Call::integers(std::string_view name) {
  const std::vector<double> numbers = reals(name);
  if (!numbers.empty() && find(name)->integers.size() == numbers.size()) {
    return find(name)->integers;
  }
  Extents whole;
  for (const double number : numbers) {
    if (!(std::abs(number) < 0x1p63) || number != std::trunc(number)) {
      throw invalid("the attribute \"{}\" holds {}, but must hold integers", name, number);
    }
    whole.push_back(static_cast<int64_t>(number));
  }
  return whole;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) {
  const Extents values = integers(name);
  if (values.empty() && fallback) {
    return *fallback;
  }
  return values.size() == 1 ? values.front() : throw missing(name);
}

double Call::real(std::string_view name, std::optional<double> fallback) {
  const std::vector<double> values = reals(name);
  if (values.empty() && fallback) {
    return *fallback;
  }
  return values.size() == 1 ? values.front() : throw missing(name);
}

bool Call::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

DType Call::dtype(std::string_view name, DType fallback) {
  const int64_t code = integer(name, -1);
  return code < 0 ? fallback : to_dtype(code);
}

int64_t Call::positive(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) {
    throw invalid("the attribute \"{}\" is {}, but must be from 1 to {}", name, value, INT32_MAX);
  }
  return value;
}

std::string_view Call::text(std::string_view name) {
  const Setting* setting = find(name);
  if (setting != nullptr && !setting->reals.empty()) {
    throw invalid("the attribute \"{}\" is a number, but must be text", name);
  }
  return setting != nullptr ? setting->text : std::string_view();
}

std::string_view Call::choice(std::string_view name, Words choices) {
  const std::string_view given = text(name);
  const auto* found = given.empty() ? choices.begin() : std::ranges::find(choices, given);
  if (found == choices.end()) {
    throw unsupported("the attribute \"{}\" is \"{}\", but only these are implemented: {}", name,
                      given, join(choices, ", "));
  }
  return *found;
}

bool Call::is_channels_last(std::string_view name) {
  return choice(name, {"NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NLC", "NCW", "NWC", "AnyLayout",
                       "ANYLAYOUT", "Undefined(AnyLayout)"})
      .ends_with('C');
}

Vars Call::first_present(std::string_view name, Words slots) {
  allow(slots);
  const auto* found = std::ranges::find_if(slots, [&](std::string_view slot) { return has(slot); });
  used_.push_back(name);
  return inputs(found != slots.end() ? *found : name);
}

Dims Call::list(std::string_view name, Words slots) {
  const Vars operands = first_present(name, slots);
  if (operands.empty()) {
    return to_shape(integers(name));
  }
  Dims all;
  for (const Var operand : operands) {
    const Dims part = (is_float(operand.dtype()) ? operand.cast(DType::Int64) : operand).integers();
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Dim Call::size(std::string_view name, Words slots, std::optional<int64_t> fallback) {
  const Dims values = list(name, slots);
  if (values.empty() && fallback) {
    return *fallback;
  }
  return values.size() == 1 ? values.front() : throw missing(name);
}

Var Call::scalar(std::string_view name, Words slots, DType dtype, double fallback) {
  if (const Vars operands = first_present(name, slots); !operands.empty()) {
    return operands.front().scalar().cast(dtype);
  }
  const Setting* setting = find(name);
  if (setting != nullptr && setting->integers.size() == 1 && is_integer(dtype)) {
    return integer_list(builder(), setting->integers).scalar().cast(dtype);
  }
  return number_of(builder(), real(name, fallback), dtype);
}

int64_t Call::axis_of(Var x, int64_t fallback, std::string_view name, Words slots) {
  return static_cast<int64_t>(x.axis(fixed(size(name, slots, fallback), "the axis")));
}

void Call::check_all_used() const {
  const auto is_used = [&](std::string_view name) { return std::ranges::count(used_, name) != 0; };
  for (const auto& [slot, names] : operation_.inputs) {
    if (!names.empty() && !is_used(slot)) {
      throw unsupported("its input \"{}\" is not implemented", slot);
    }
  }
  // Files hold dozens of switches that are off, and Paddle adds each so that off changes nothing.
  for (const auto& [name, setting] : operation_.settings) {
    if (!setting.is_off() && !is_used(name) && !is_annotation(name)) {
      throw unsupported("its attribute \"{}\" is not implemented", name);
    }
  }
}

Results::Results(Var value) : Results(Vars{value}) {}

Results::Results(Item item) : Results(std::vector<Item>{std::move(item)}) {}

Results::Results(const Vars& values) {
  with({}, values);
}

Results::Results(std::vector<Item> items) {
  slots_.emplace_back(std::string_view(), std::move(items));
}

Results& Results::with(std::string_view slot, Var value) {
  return with(slot, Vars{value});
}

Results& Results::with(std::string_view slot, const Vars& values) {
  slots_.emplace_back(slot, std::vector<Item>(values.begin(), values.end()));
  return *this;
}

const std::vector<Item>* Results::find(std::string_view slot, bool is_main) const {
  for (const auto& [name, items] : slots_) {
    if (name.empty() ? is_main : name == slot) {
      return &items;
    }
  }
  return nullptr;
}

Var number_of(Builder& builder, double value, DType dtype) {
  return is_float(dtype) ? Var(builder, builder.scalar(value, dtype))
                         : Var(builder, builder.scalar(value, DType::Float64)).cast(dtype);
}

std::optional<double> known_number(Var value) {
  const std::optional<Tensor> known = value.builder().constant_of(value.id());
  return known && known->count() == 1 ? std::optional(known->as_double(0)) : std::nullopt;
}

}  // namespace tenon::core::paddle
