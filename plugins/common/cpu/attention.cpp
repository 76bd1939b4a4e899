// MatMul, Softmax and MatMul in one step, for a block of queries at a time. The scores, whose size
// grows with the square of the sequence's length, then never leave the cache.
#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "batches.hpp"
#include "matrix_operators.hpp"
#include "product.hpp"

namespace tenon::cpu {
namespace {

/// One of the two products. A task packs its right-hand matrix once, for all its blocks of rows.
class Stage {
 public:
  Stage(sdk::StepBuilder& steps, const Target& target, Nodes chain, size_t block_rows,
        Epilogue::Mode mode)
      : transposes_b_(chain[0].flag("transpose_b")),
        batches_(chain[0].input(0), chain[0].input(1), chain[0].output()),
        b_(steps.read(chain[0].input(1))),
        epilogue_(steps, target, chain, mode) {
    const Panels panels(*target.microkernels, chain[0].input(0).shape().back(),
                        chain[0].output().shape().back());
    product_ = Product(target.with_one_thread(), {1, block_rows, panels});
  }

  const Batches& batches() const { return batches_; }
  const Panels& panels() const { return product_.panels(); }
  Output bind(const sdk::Frame& frame) const { return epilogue_.bind(frame); }

  void pack(const sdk::Frame& frame, size_t batch, float* packed) const {
    const Panels& b = panels();
    const float* matrix =
        frame.data<const float>(b_) + batches_.matrices_of(batch)[1] * b.depth * b.columns;
    for (size_t panel = 0; panel < b.count(); ++panel) {
      b.pack(b.dense(matrix, transposes_b_), {0, b.depth}, panel, packed);
    }
  }

  /// `a` is the first of `rows`, which count through all the batches.
  void multiply(const float* a, const float* packed, Range rows, const Output& output) const {
    const auto fetch = [&](const Block& block, float*, float*) {
      return Operands{a + block.depth.begin, panels().depth, packed, panels(), block.depth.begin};
    };
    product_.compute({0, rows, {0, panels().columns}}, nullptr, output, fetch);
  }

 private:
  bool transposes_b_;
  Batches batches_;
  sdk::Slot b_;
  Epilogue epilogue_;
  Product product_;
};

class Attention {
 public:
  Attention(sdk::StepBuilder& steps, const Target& target, Nodes scoring, Nodes weighing)
      : softmax_(target.vectors->softmax.contiguous),
        queries_(scoring[0].output().extent(scoring[0].output().rank() - 2)),
        keys_(scoring[0].output().shape().back()),
        block_rows_(std::max<size_t>(target.l2_floats * 4 / 16 / keys_ / kRowUnit, 2) * kRowUnit),
        q_(steps.read(scoring[0].input(0))),
        scoring_(steps, target, scoring, block_rows_, Epilogue::Mode::Inner),
        weighing_(steps, target, weighing, block_rows_, Epilogue::Mode::Apart) {
    const size_t batches = scoring_.batches().count();
    const size_t parts =
        batches >= 4 * target.threads ? 1 : target.threads / std::gcd(batches, target.threads);
    shares_ = Split(queries_, kRowUnit, parts);
    block_rows_ = std::min(block_rows_, shares_.largest());
    keys_floats_ = round_up(scoring_.panels().floats(), kLineFloats);
    values_floats_ = round_up(weighing_.panels().floats(), kLineFloats);
    tasks_ = Tasks(steps, batches * shares_.parts(), target.threads,
                   keys_floats_ + values_floats_ + block_rows_ * keys_);
  }

  std::string kernel() const {
    return std::string(scoring_.panels().kernel->name) + "+softmax+" +
           weighing_.panels().kernel->name;
  }

  void operator()(const sdk::Frame& frame) const {
    const size_t depth = scoring_.panels().depth;
    const Output result = weighing_.bind(frame);
    tasks_.run(frame, [&](size_t task, float* keys) {
      const size_t batch = task / shares_.parts();
      const Range share = shares_[task % shares_.parts()];
      const float* q =
          frame.data<const float>(q_) + scoring_.batches().matrices_of(batch)[0] * queries_ * depth;
      float* values = keys + keys_floats_;
      Output scores = scoring_.bind(frame);
      scores.data = values + values_floats_;
      scoring_.pack(frame, batch, keys);
      weighing_.pack(frame, batch, values);
      for (size_t query = share.begin; query < share.end; query += block_rows_) {
        scores.first_row = batch * queries_ + query;
        const Range rows{scores.first_row,
                         scores.first_row + std::min(block_rows_, share.end - query)};
        scoring_.multiply(q + query * depth, keys, rows, scores);
        softmax_({scores.data, scores.data, rows.size(), keys_, 1, 1});
        weighing_.multiply(scores.data, values, rows, result);
      }
    });
  }

 private:
  static constexpr size_t kRowUnit = 24;  ///< Whole tiles for every GEMM kernel.

  vector::AxisKernel softmax_;
  size_t queries_;
  size_t keys_;
  size_t block_rows_;
  sdk::Slot q_;
  Stage scoring_;
  Stage weighing_;
  Split shares_;  ///< Of one batch's queries.
  size_t keys_floats_ = 0;
  size_t values_floats_ = 0;
  Tasks tasks_;
};

/// A constant is better packed once, by a MatMul of its own.
bool can_be_stage(const sdk::Node& node) {
  return node.op() == Op::MatMul && !node.flag("transpose_a") && !node.input(1).is_constant() &&
         node.input(1).count() != 0;
}

bool is_softmax(const sdk::Node& node) {
  return node.op() == Op::Softmax;
}

}  // namespace

bool extends_attention(const Target& target, Nodes chain, const sdk::Node& next) {
  const sdk::Value scores = chain.back().output();
  const size_t last = scores.rank() - 1;
  if (is_softmax(chain.back())) {
    return can_be_stage(next) && next.input(0) == scores && next.input(1) != scores &&
           std::ranges::equal(next.output().shape().first(last), scores.shape().first(last));
  }
  return is_softmax(next) && std::cmp_equal(next.integer("axis"), last) && can_be_stage(chain[0]) &&
         std::ranges::none_of(chain, is_softmax) &&
         std::cmp_greater(scores.count(), target.threads * target.l2_floats * 8 / 16);
}

void lower_attention(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  const auto softmax = std::ranges::find_if(chain, is_softmax);
  Attention step(steps, target, {chain.begin(), softmax}, {softmax + 1, chain.end()});
  std::string kernel = step.kernel();
  steps.add(std::move(kernel), DType::Float32, chain, std::move(step));
}

}  // namespace tenon::cpu
