#include <utility>

#include "batches.hpp"
#include "matrix_operators.hpp"
#include "product.hpp"

namespace tenon::cpu {
namespace {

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
    const Panels panels(*target.microkernels, a.extent(transposes_a_ ? last - 1 : last),
                        result.extent(last));
    packs_b_ = !b.is_constant() && panels.depth != 0;
    if (packs_b_) {
      b_ = steps.read(b);
    } else {
      const size_t matrices = sdk::product(b.shape().first(last - 1));
      weights_ = pack_matrices(steps, b, panels, matrices, transposes_b_);
    }
    product_ = Product(target, {batches_.count(), rows_, panels, transposes_a_, packs_b_});
    tasks_ = product_.make_tasks(steps);
  }

  const char* kernel() const { return product_.panels().kernel->name; }

  void operator()(const sdk::Frame& frame) const {
    const auto* a = frame.data<const float>(a_);
    const float* b = packs_b_ ? frame.data<const float>(b_) : weights_.get(frame);
    const Panels& panels = product_.panels();
    const auto fetch = [&](const Block& block, float* a_scratch, float* b_scratch) {
      const auto [a_matrix, b_matrix] = batches_.matrices_of(block.batch);
      Operands operands{.first_row = block.batch * rows_};
      fetch_a(block, a + a_matrix * rows_ * panels.depth, a_scratch, operands);
      const size_t b_floats = packs_b_ ? panels.depth * panels.columns : panels.floats();
      fetch_b(block, b + b_matrix * b_floats, b_scratch, operands);
      return operands;
    };
    const Output output = epilogue_.bind(frame);
    tasks_.run(frame, [&](size_t task, float* scratch) {
      product_.compute(product_.block_of(task), scratch, output, fetch);
    });
  }

 private:
  void fetch_a(const Block& block, const float* a, float* scratch, Operands& operands) const {
    const Panels& panels = product_.panels();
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

  void fetch_b(const Block& block, const float* b, float* scratch, Operands& operands) const {
    const Panels& panels = product_.panels();
    if (!packs_b_) {
      operands.b = b;
      operands.panels = panels;
      operands.b_depth = block.depth.begin;
      operands.b_column = block.columns.begin;
      return;
    }
    StridedMatrix source = panels.dense(b, transposes_b_);
    source.data += block.depth.begin * source.depth_stride;
    source.data += block.columns.begin * source.column_stride;
    operands.b = scratch;
    operands.panels = panels.resized(block.depth.size(), block.columns.size());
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
  Weights weights_;
  Epilogue epilogue_;
  Product product_;
  Tasks tasks_;
};

}  // namespace

void lower_mat_mul(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  MatMul step(steps, target, chain);
  const char* kernel = step.kernel();
  steps.add(kernel, DType::Float32, chain, std::move(step));
}

}  // namespace tenon::cpu
