#include "contest.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>

namespace tenon::gpu {
namespace {

using Bytes = std::vector<std::byte>;

template <typename T>
void put(Bytes& bytes, size_t index, T value) {
  std::memcpy(bytes.data() + index * sizeof value, &value, sizeof value);
}

/// Floats lie between -1 and 1.
Bytes random_elements(Slot slot, uint64_t size) {
  Bytes bytes(size);
  uint64_t state = slot.index;
  for (size_t i = 0; i < size / (is_float(slot.dtype) ? size_of(slot.dtype) : 1); ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const float real = static_cast<float>(state >> 40) * 0x1p-23F - 1;
    if (slot.dtype == DType::Float32) {
      put(bytes, i, real);
    } else if (slot.dtype == DType::Float16) {
      put(bytes, i, Float16(real));
    } else if (slot.dtype == DType::BFloat16) {
      put(bytes, i, BFloat16(real));
    } else {
      bytes[i] = static_cast<std::byte>(state >> (slot.dtype == DType::Bool ? 63 : 56));
    }
  }
  return bytes;
}

/// No element may differ by more than `tolerance` times the largest.
template <typename T>
bool agree_as(const Bytes& actual, const Bytes& expected, float tolerance) {
  const auto at = [](const Bytes& bytes, size_t index) {
    T element{};
    std::memcpy(static_cast<void*>(&element), bytes.data() + index * sizeof(T), sizeof(T));
    return static_cast<float>(element);
  };
  float largest = 0;
  float worst = 0;
  for (size_t i = 0; i < expected.size() / sizeof(T); ++i) {
    const float x = at(actual, i);
    const float y = at(expected, i);
    if (std::isfinite(x) && std::isfinite(y)) {
      largest = std::max(largest, std::abs(y));
      worst = std::max(worst, std::abs(x - y));
    } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
      return false;
    }
  }
  return worst <= tolerance * largest;
}

bool agree(const Bytes& actual, const Bytes& expected, DType dtype, DType precision) {
  constexpr float kForHalves = 0x1p-6F;
  switch (dtype) {
    case DType::Float32:
      return agree_as<float>(actual, expected, precision == DType::Float16 ? kForHalves : 0x1p-12F);
    case DType::Float16:
      return agree_as<Float16>(actual, expected, kForHalves);
    case DType::BFloat16:
      return agree_as<BFloat16>(actual, expected, kForHalves);
    default:
      return actual == expected;
  }
}

int repeats_for(double us) {
  constexpr double kTimingUs = 5000;
  return static_cast<int>(std::clamp(kTimingUs / (us + 1), 2.0, 12.0));
}

}  // namespace

Contest::Contest(std::unique_ptr<Trial> trial, const Program& program, const Step& step,
                 const Recipe& plainest)
    : trial_(std::move(trial)),
      program_(program),
      variable_scratch_(step.variable_scratch),
      is_filled_(program.storage.size()) {
  for (const Argument& argument : plainest.dispatches.back().arguments) {
    if (argument.kind == Argument::Kind::Write && argument.slot.count != 0) {
      results_.push_back(argument.slot);
    }
  }
  expected_ = run_once(plainest);
}

std::vector<Bytes> Contest::run_once(const Recipe& recipe) {
  std::vector<bool> is_poisoned(is_filled_.size());
  for (const Dispatch& dispatch : recipe.dispatches) {
    for (const auto& [kind, slot, word_count, words] : dispatch.arguments) {
      const Storage& storage = program_.storage[slot.index];
      if (storage.kind == Storage::Kind::Absent || storage.kind == Storage::Kind::Constant) {
        continue;
      }
      if (kind == Argument::Kind::Write && !is_poisoned[slot.index]) {
        // These bytes are NaN as any float, so an element that is left out shows.
        const bool is_variable = slot.index == variable_scratch_.index;
        trial_->write(slot,
                      Bytes(is_variable ? recipe.scratch_bytes : storage.bytes, ~std::byte{}));
        is_poisoned[slot.index] = true;
      } else if (!is_filled_[slot.index]) {
        trial_->write(slot, random_elements(slot, storage.bytes));
      }
      is_filled_[slot.index] = true;
    }
  }
  // An epilogue is the same code in every candidate, and could hide an error or magnify rounding.
  std::vector<Dispatch> bare = recipe.dispatches;
  for (Dispatch& dispatch : bare) {
    for (Argument& argument : dispatch.arguments) {
      if (argument.kind == Argument::Kind::Operations) {
        argument.words = {};
      }
    }
  }
  trial_->run(bare, 1);
  std::vector<Bytes> results;
  for (const Slot slot : results_) {
    trial_->read(slot, results.emplace_back(program_.storage[slot.index].bytes));
  }
  return results;
}

std::optional<double> Contest::enter(const Recipe& recipe, DType precision, double best_us) {
  const std::vector<Bytes> results = run_once(recipe);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!agree(results[i], expected_[i], results_[i].dtype, precision)) {
      return std::nullopt;
    }
  }
  const double rough_us = trial_->run(recipe.dispatches, 1);
  if (rough_us > 2 * best_us) {
    return rough_us;
  }
  return std::min(rough_us, trial_->run(recipe.dispatches, repeats_for(rough_us)));
}

double Contest::retime(const Recipe& recipe, double before_us) {
  if (recipe.scratch_bytes != 0) {
    trial_->write(variable_scratch_, Bytes(recipe.scratch_bytes));
  }
  return trial_->run(recipe.dispatches, repeats_for(before_us));
}

}  // namespace tenon::gpu
