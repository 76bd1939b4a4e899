// Attention, one query at a time.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

constexpr size_t kMask = 3;
constexpr size_t kKeep = 4;
constexpr size_t kFill = 5;

/// Turns scores into weights, in place.
void normalize(std::span<double> scores, bool zero_nans) {
  double most = -std::numeric_limits<double>::infinity();
  for (const double score : scores) {
    most = std::max(most, score);
  }
  double sum = 0;
  for (double& score : scores) {
    score = std::exp(score - most);
    sum += score;
  }
  for (double& score : scores) {
    score = zero_nans && std::isnan(sum) ? 0 : score / sum;
  }
}

}  // namespace

Kernel attention_kernel(StepBuilder& steps, const Node& node) {
  const size_t rank = node.output().rank();
  const int64_t keys = node.input(1).extent(rank - 2);
  const int64_t depth = node.input(1).extent(rank - 1);
  const int64_t width = node.output().extent(rank - 1);

  // Every query of a batch sees the same keys and values.
  const auto whole_matrices = [&](size_t input) {
    Extents strides = strides_of(node.input(input).shape());
    strides[rank - 2] = 0;
    return strides;
  };
  const auto rows = node.output().shape().first(rank - 1);
  const auto optional_strides = [&](size_t input) {
    return node.has_input(input) ? strides_of(node.input(input).shape()) : Extents(rank);
  };
  const Extents mask_strides = optional_strides(kMask);
  const Extents keep_strides = optional_strides(kKeep);
  const Walk operands(rows,
                      {strides_of(node.input(0).shape()), whole_matrices(1), whole_matrices(2)});
  const Walk masks(rows, {mask_strides, keep_strides});
  const WorkerScratch<double> room(steps, keys);

  // A mask of the lowest float swallows the score only if the sum is rounded as the model's is.
  const bool rounds_sums = node.output().dtype() != DType::Float64;
  return [=, count = product(rows), scale = double{node.real("scale")},
          zero_nans = node.flag("zero_nans"), mask_step = mask_strides.back(),
          keep_step = keep_strides.back()](const Call& call) {
    const Reader<double> query = call.input<double>(0);
    const Reader<double> key = call.input<double>(1);
    const Reader<double> value = call.input<double>(2);
    const auto optional = [&](size_t input) {
      return call.input<double>(call.has_input(input) ? input : 0);
    };
    const Reader<double> mask = optional(kMask);
    const Reader<double> keep = optional(kKeep);
    const Reader<double> fill = optional(kFill);
    const Writer<double> y = call.output<double>();
    call.parallel_for(count, keys * (depth + width), [&](int64_t row, uint32_t worker) {
      const Walk::Places origins = operands.run_at(row, row + 1).offsets;
      const Walk::Places mask_origins = masks.run_at(row, row + 1).offsets;
      double* weights = call.scratch(room, worker);
      for (int64_t s = 0; s < keys; ++s) {
        double sum = 0;
        for (int64_t d = 0; d < depth; ++d) {
          sum += query[origins[0] + d] * key[origins[1] + s * depth + d];
        }
        const bool is_kept = !call.has_input(kKeep) || keep[mask_origins[1] + s * keep_step] != 0;
        sum = is_kept ? sum * scale : fill[0];
        sum += call.has_input(kMask) ? mask[mask_origins[0] + s * mask_step] : 0;
        weights[s] = rounds_sums ? static_cast<float>(sum) : sum;
      }
      normalize({weights, static_cast<size_t>(keys)}, zero_nans);
      for (int64_t e = 0; e < width; ++e) {
        double sum = 0;
        for (int64_t s = 0; s < keys; ++s) {
          sum += weights[s] * value[origins[2] + s * width + e];
        }
        y.set(row * width + e, sum);
      }
    });
  };
}

}  // namespace tenon::reference
