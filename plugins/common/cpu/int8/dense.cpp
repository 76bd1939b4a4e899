// 8-bit products whose first factor is a plain matrix. The kernel reads it in place if it can.
#include <optional>
#include <utility>

#include "batches.hpp"
#include "lowering.hpp"
#include "product.hpp"
#include "products.hpp"

namespace tenon::cpu::int8 {
namespace {

/// `count` products of rows x depth by depth x columns: a MatMul's batches, or a Conv's groups.
struct DenseShape {
  explicit DenseShape(const sdk::Node& node) {
    if (is_convolution(node)) {
      const ConvShape conv(node);
      count = conv.groups;
      rows = conv.output_pixels();
      depth = conv.group_channels();
      columns = conv.group_outputs();
      source = {count, depth, 1};
      return;
    }
    const sdk::Value b = node.input(1);
    const size_t last = b.rank() - 1;
    const bool transposes_b = node.flag("transpose_b");
    transposes_a = node.flag("transpose_a");
    batches.emplace(node.input(0), b, node.output());
    rows = node.output().extent(last - 1) * (transposes_a ? 1 : batches->stack_rows());
    count = batches->count();
    depth = b.extent(transposes_b ? last : last - 1);
    columns = node.output().extent(last);
    source = {static_cast<size_t>(sdk::product(b.shape().first(last - 1))),
              transposes_b ? depth : 1, transposes_b ? 1 : columns};
  }

  size_t count;
  size_t rows;
  size_t depth;
  size_t columns;
  FilterSource source;
  bool transposes_a = false;
  std::optional<Batches> batches;
};

class Dense {
 public:
  Dense(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : shape_(chain[0]),
        a_(steps.read(chain[0].input(0))),
        product_(steps, target, chain, {target.integers, shape_.columns, 1, 1, shape_.depth},
                 shape_.source) {
    const FilterLayout& layout = product_.layout();
    const size_t row_bytes = layout.column_bytes();
    if (shape_.transposes_a || row_bytes != shape_.depth || layout.kernels->level_shift != 0) {
      // An odd number of cache lines spreads long rows over the cache's sets.
      constexpr size_t kLongRow = 4 * size_t{TENON_ALIGNMENT};
      staged_stride_ =
          row_bytes < kLongRow ? row_bytes : round_up(row_bytes, TENON_ALIGNMENT) | TENON_ALIGNMENT;
    }
    const Cuts cuts(target, layout, shape_.count, shape_.rows, row_bytes);
    rows_ = Split(shape_.rows, product_.gemm().rows, cuts.row_parts);
    columns_ = cuts.columns;
    staged_bytes_ = round_up(rows_.largest() * staged_stride_, TENON_ALIGNMENT);
    tasks_ = Tasks(steps, shape_.count * rows_.parts() * columns_.parts(), cuts.threads,
                   as_floats(staged_bytes_ + product_.scratch_bytes(rows_.largest())));
  }

  const char* kernel() const { return product_.gemm().name; }

  void operator()(const sdk::Frame& frame) const {
    const auto* a = frame.data<const uint8_t>(a_);
    const Product::Bound bound = product_.bind(frame);
    tasks_.run(frame, [&](size_t task, float* scratch) {
      compute(bound, a, task, reinterpret_cast<std::byte*>(scratch));
    });
  }

 private:
  void compute(const Product::Bound& bound, const uint8_t* a, size_t task,
               std::byte* scratch) const {
    const size_t index = task / rows_.parts() / columns_.parts();
    const Range rows = rows_[task % rows_.parts()];
    Product::Place place{index, rows.begin, 0, columns_[task / rows_.parts() % columns_.parts()]};
    size_t stride = shape_.depth;
    if (shape_.batches) {
      const auto [a_matrix, b_matrix] = shape_.batches->matrices_of(index);
      a += a_matrix * shape_.rows * shape_.depth;
      place.matrix = b_matrix;
      place.first_row += index * shape_.rows;
    } else {
      a += index * shape_.depth;
      stride *= shape_.count;
      place.first_column = index * shape_.columns;
    }
    GemmCall call = plain_rows(scratch, staged_stride_, rows.size());
    const Microkernels& kernels = *product_.layout().kernels;
    if (shape_.transposes_a) {
      kernels.element_bytes == 1 ? transpose<uint8_t>(a, rows, scratch)
                                 : transpose<uint16_t>(a, rows, scratch);
    } else if (staged_stride_ != 0) {
      const bool is_one_run =
          stride == shape_.depth && staged_stride_ == stride * kernels.element_bytes;
      kernels.stage({a + rows.begin * stride, stride, scratch, staged_stride_,
                     is_one_run ? 1 : rows.size(), (is_one_run ? rows.size() : 1) * shape_.depth});
    } else {
      call.a = reinterpret_cast<const std::byte*>(a + rows.begin * stride);
      call.a_stride = stride;
    }
    product_.multiply(bound, call, place, scratch + staged_bytes_);
  }

  template <typename T>
  void transpose(const uint8_t* a, Range rows, std::byte* staged) const {
    const int32_t shift = product_.layout().kernels->level_shift;
    for (size_t row = rows.begin; row < rows.end; ++row, staged += staged_stride_) {
      for (size_t k = 0; k < shape_.depth; ++k) {
        reinterpret_cast<T*>(staged)[k] = static_cast<T>(a[k * shape_.rows + row] - shift);
      }
    }
  }

  DenseShape shape_;
  sdk::Slot a_;
  Product product_;
  size_t staged_stride_ = 0;  ///< 0 if the rows are read in place.
  size_t staged_bytes_ = 0;
  Split rows_;
  Split columns_;
  Tasks tasks_;
};

}  // namespace

void lower_dense(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  Dense step(steps, target, chain);
  const char* kernel = step.kernel();
  steps.add(kernel, DType::Int8, chain, std::move(step));
}

}  // namespace tenon::cpu::int8
