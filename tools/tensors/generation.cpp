#include "tools/tensors/generation.hpp"

#include <random>
#include <utility>

namespace tenon::tools {
namespace {

/// Such an input indexes a table that often has a single row.
bool names_token_types(std::string_view name) {
  return name.find("type_id") != std::string_view::npos ||
         name.find("segment_id") != std::string_view::npos;
}

template <typename Next>
Tensor filled(DType dtype, Shape shape, const Next& next) {
  Tensor tensor(dtype, std::move(shape));
  for (size_t i = 0; i < tensor.count(); ++i) {
    tensor.set(i, next());
  }
  return tensor;
}

}  // namespace

Generated generate_input(std::string_view name, DType dtype, Shape shape, uint32_t seed) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937 random(seed);
  if (is_float(dtype)) {
    const auto next = [&] { return (static_cast<double>(random()) + 0.5) * 0x1p-31 - 1; };
    return {filled(dtype, std::move(shape), next), "random from -1 to 1"};
  }
  if (dtype == DType::Int8 || dtype == DType::UInt8) {
    const auto next = [&] { return 1 + random() % 127; };
    return {filled(dtype, std::move(shape), next), "random from 1 to 127"};
  }
  if (names_token_types(name)) {
    return {Tensor(dtype, std::move(shape)), "all 0"};
  }
  // One is an open mask, a divisor, a length, and an index into nearly any table.
  return {filled(dtype, std::move(shape), [] { return 1; }),
          dtype == DType::Bool ? "all true" : "all 1"};
}

}  // namespace tenon::tools
