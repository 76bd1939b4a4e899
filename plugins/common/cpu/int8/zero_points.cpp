#include "zero_points.hpp"

#include <algorithm>
#include <string>

#include "int8/microkernels.hpp"

namespace tenon::cpu::int8 {

std::optional<std::vector<int32_t>> known_weight_zeros(const sdk::Node& product) {
  const DType dtype = product.input(1).dtype();
  const int32_t shift = dtype == DType::UInt8 ? 128 : 0;
  std::vector<int32_t> zeros(product.output().shape().back(), -shift);
  if (const tenon_quantization* meaning = product.input_quantization(1)) {
    for (size_t i = 0; i < zeros.size(); ++i) {
      zeros[i] += meaning->zero_points[meaning->count == 1 ? 0 : i];
    }
  } else if (product.has_input(3)) {
    const sdk::Value given = product.input(3);
    if (!given.is_constant()) {
      return std::nullopt;
    }
    for (size_t i = 0; i < zeros.size(); ++i) {
      zeros[i] = SignedBytes(given.data(), dtype)[given.count() == 1 ? 0 : i];
    }
  }
  return zeros;
}

std::string spell_zeros(std::span<const int32_t> zeros) {
  const bool are_equal = std::ranges::count(zeros, zeros.front()) == std::ssize(zeros);
  std::string text = " less";
  for (const int32_t zero : zeros.first(are_equal ? 1 : zeros.size())) {
    text.append(" ").append(std::to_string(zero));
  }
  return text;
}

LevelZero::LevelZero(sdk::StepBuilder& steps, const sdk::Node& product) {
  if (const tenon_quantization* meaning = product.input_quantization(0)) {
    constant_ = *meaning->zero_points;
  } else if (product.has_input(2)) {
    slot_ = steps.read(product.input(2));
    dtype_ = product.input(2).dtype();
  }
}

int32_t LevelZero::get(const sdk::Frame& frame) const {
  return slot_.index == 0 ? constant_ : SignedBytes(frame.data<const void>(slot_), dtype_)[0] + 128;
}

WeightZeros::WeightZeros(sdk::StepBuilder& steps, const sdk::Node& product)
    : columns_(product.output().shape().back()), dtype_(product.input(1).dtype()) {
  std::optional<std::vector<int32_t>> zeros = known_weight_zeros(product);
  if (!zeros) {
    source_ = steps.read(product.input(3));
    stride_ = product.input(3).count() == 1 ? 0 : 1;
    scratch_ = steps.scratch((columns_ + kLargestGroup) * sizeof(int32_t));
  } else if (std::ranges::count(*zeros, 0) != std::ssize(*zeros)) {
    known_ = std::move(*zeros);
    known_.resize(columns_ + kLargestGroup);
  }
}

const int32_t* WeightZeros::get(const sdk::Frame& frame) const {
  auto* zeros = frame.data<int32_t>(scratch_);
  if (zeros == nullptr) {
    return known_.empty() ? nullptr : known_.data();
  }
  const SignedBytes source(frame.data<const void>(source_), dtype_);
  for (size_t i = 0; i < columns_; ++i) {
    zeros[i] = source[i * stride_];
  }
  return zeros;
}

}  // namespace tenon::cpu::int8
