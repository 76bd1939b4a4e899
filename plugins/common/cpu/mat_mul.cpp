#include <type_traits>

#include "batches.hpp"
#include "matrix_operators.hpp"
#include "product.hpp"

namespace tenon::cpu {
namespace {

template <typename T>
class MatMul {
 public:
  MatMul(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : transposes_a_(chain[0].flag("transpose_a")),
        transposes_b_(chain[0].flag("transpose_b")),
        batches_(chain[0].input(0), chain[0].input(1), chain[0].output()),
        a_(steps.read(chain[0].input(0))),
        epilogue_(steps, target, chain) {
    const sdk::Value a = chain[0].input(0);
    const sdk::Value b = chain[0].input(1);
    const sdk::Value result = chain[0].output();
    const size_t last = result.rank() - 1;
    rows_ = result.extent(last - 1) * (transposes_a_ ? 1 : batches_.stack_rows());
    const auto depth = static_cast<size_t>(a.extent(transposes_a_ ? last - 1 : last));
    const auto panels =
        Panels<T>::or_columns(target.microkernels_of<T>(), depth, result.extent(last), depth);
    packs_b_ = !b.is_constant() && panels.depth != 0;
    if (packs_b_) {
      b_ = steps.read(b);
    } else {
      const size_t matrices = sdk::product(b.shape().first(last - 1));
      weights_ = panels.pack_matrices(steps, b, matrices, transposes_b_);
    }
    product_ = Product<T>(target, {batches_.count(), rows_, panels, transposes_a_, packs_b_});
    tasks_ = product_.make_tasks(steps);
  }

  const char* kernel() const { return product_.panels().kernel->name; }

  void operator()(const sdk::Frame& frame) const {
    const auto* a = frame.data<const T>(a_);
    const T* b = packs_b_ ? frame.data<const T>(b_) : weights_.get(frame);
    const Panels<T>& panels = product_.panels();
    const auto fetch = [&](const Block& block, T* a_scratch, T* b_scratch) {
      const auto [a_matrix, b_matrix] = batches_.matrices_of(block.batch);
      Operands<T> operands{.first_row = block.batch * rows_};
      fetch_a(block, a + a_matrix * rows_ * panels.depth, a_scratch, operands);
      const size_t b_size = packs_b_ ? panels.depth * panels.columns : panels.size();
      fetch_b(block, b + b_matrix * b_size, b_scratch, operands);
      return operands;
    };
    const Output<T> output = epilogue_.bind(frame);
    tasks_.run<T>(frame, [&](size_t task, T* scratch) {
      product_.compute(product_.block_of(task), scratch, output, fetch);
    });
  }

 private:
  void fetch_a(const Block& block, const T* a, T* scratch, Operands<T>& operands) const {
    const Panels<T>& panels = product_.panels();
    if (!transposes_a_) {
      operands.a = a + block.rows.begin * panels.depth + block.depth.begin;
      operands.a_stride = panels.depth;
      return;
    }
    operands.a = scratch;
    operands.a_stride = product_.copy_stride();
    if (panels.depth != 0) {
      panels.microkernels->transpose({a + block.depth.begin * rows_ + block.rows.begin, rows_,
                                      scratch, operands.a_stride, block.depth.size(),
                                      block.rows.size()});
    }
  }

  void fetch_b(const Block& block, const T* b, T* scratch, Operands<T>& operands) const {
    const Panels<T>& panels = product_.panels();
    if (!packs_b_) {
      operands.b = b;
      operands.panels = panels;
      operands.b_depth = block.depth.begin;
      operands.b_column = block.columns.begin;
      return;
    }
    if constexpr (std::is_same_v<T, float>) {
      pack_b(block, panels.dense(b, transposes_b_), scratch, operands);
    }
  }

  /// Only in float32: a float16 product has constant weights.
  void pack_b(const Block& block, StridedMatrix source, T* scratch, Operands<T>& operands) const {
    source.data += block.depth.begin * source.depth_stride;
    source.data += block.columns.begin * source.column_stride;
    operands.b = scratch;
    operands.panels = product_.panels().resized(block.depth.size(), block.columns.size());
    for (size_t panel = 0; panel < operands.panels.count(); ++panel) {
      operands.panels.pack(source, {0, block.depth.size()}, panel, scratch);
    }
  }

  bool transposes_a_;
  bool transposes_b_;
  bool packs_b_ = false;  ///< Block by block, in each run.
  Batches batches_;
  size_t rows_ = 0;
  sdk::Slot a_;
  sdk::Slot b_;
  Weights<T> weights_;
  Epilogue<T> epilogue_;
  Product<T> product_;
  Tasks tasks_;
};

}  // namespace

void lower_mat_mul(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  add_step<MatMul>(steps, target, chain);
}

}  // namespace tenon::cpu
