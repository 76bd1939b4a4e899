// Compiled once for each instruction set.
#include "attention.hpp"
#include "copy.hpp"
#include "elementwise.hpp"
#include "levels.hpp"
#include "normalize.hpp"
#include "reduce.hpp"
#include "sample.hpp"
#include "softmax.hpp"
#include "transpose.hpp"

namespace tenon::cpu::vector::TENON_ISA {

constexpr Kernels kKernels{
    .instruction_set = TENON_ISA_NAME,
    .elementwise = find_elementwise,
    .sum = kReduction<add, 0.0F>,
    .mean = kReduction<add, 0.0F, true>,
    .product = kReduction<multiply, 1.0F>,
    .max = kReduction<maximum, -kInfinity>,
    .min = kReduction<minimum, kInfinity>,
    .softmax = kSoftmax<false>,
    .log_softmax = kSoftmax<true>,
    .layer_norm = normalize<true>,
    .rms_norm = normalize<false>,
    .max_pool = pool<false>,
    .average_pool = pool<true>,
    .blend = blend,
    .look_up = look_up,
    .combine = combine,
    .max_pool_levels = max_pool_levels,
    .average_pool_levels = average_pool_levels,
    .blend_levels = blend_levels,
    .select_scores = select_scores,
    .weigh = weigh,
    .multiply_by_rows = multiply_by_rows,
    .multiply_by_columns = multiply_by_columns,
    .copy = copy,
    .transpose = transpose,
};

}  // namespace tenon::cpu::vector::TENON_ISA
