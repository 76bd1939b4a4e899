#include "formats/paddle/program.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

const Names& variables_of(const Slots& slots, std::string_view slot) {
  static const Names kNone;
  const auto found = slots.find(slot);
  return found != slots.end() ? found->second : kNone;
}

}  // namespace

void Setting::add_integer(int64_t value) {
  integers.push_back(value);
  reals.push_back(static_cast<double>(value));
}

bool Setting::is_off() const {
  return text.empty() && std::ranges::count(reals, 0.0) == std::ssize(reals);
}

const Names& Operation::input(std::string_view slot) const {
  return variables_of(inputs, slot);
}

const Names& Operation::output(std::string_view slot) const {
  return variables_of(outputs, slot);
}

std::string_view Operation::main_slot() const {
  for (const std::string_view slot : {"Out", "Output", "Y"}) {
    if (outputs.contains(slot)) {
      return slot;
    }
  }
  return outputs.empty() ? std::string_view() : outputs.begin()->first;
}

Operation assignment(Names from, Names to) {
  Operation operation{"assign"};
  operation.inputs["X"] = std::move(from);
  operation.outputs["Out"] = std::move(to);
  return operation;
}

DType to_dtype(int64_t code) {
  switch (code) {
    case 0:
      return DType::Bool;
    case 1:
      return DType::Int16;
    case 2:
      return DType::Int32;
    case 3:
      return DType::Int64;
    case 4:
      return DType::Float16;
    case 5:
      return DType::Float32;
    case 6:
      return DType::Float64;
    case 20:
      return DType::UInt8;
    case 21:
      return DType::Int8;
    case 22:
      return DType::BFloat16;
    case 23:
    case 24:
      throw unsupported("complex numbers are not implemented");
    default:
      throw unsupported("Paddle's element type {} is not implemented", code);
  }
}

}  // namespace tenon::core::paddle
