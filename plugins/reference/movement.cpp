// Operators that move elements to places that do not depend on data.
#include <algorithm>
#include <string_view>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "walk.hpp"

namespace tenon::reference {
namespace {

/// The output's element at coordinates c is x[first + the sum of c[axis] * strides[axis]].
Kernel strided_copy(const Node& node, int64_t first, const Extents& strides) {
  return [first, walk = Walk(node.output().shape(), {strides})](const Call& call) {
    const Reader<uint64_t> x = call.input_bits(0);
    const Writer<uint64_t> y = call.output_bits();
    walk.in_parallel(call, [&](Walk::Run run) {
      run.offsets[0] += first;
      y.write(run.position, 1, run.count, read_run(x, run, 0).data());
    });
  };
}

int64_t pad_source(std::string_view mode, int64_t index, int64_t extent) {
  if (index >= 0 && index < extent) {
    return index;
  }
  if (mode == "constant" || extent == 0) {
    return kNoSource;
  }
  if (mode == "edge") {
    return std::clamp<int64_t>(index, 0, extent - 1);
  }
  return mode == "wrap" ? wrap_index(index, extent) : reflect_index(index, extent);
}

}  // namespace

Kernel bit_cast_kernel(StepBuilder& /*steps*/, const Node& node) {
  return [bytes = node.output().bytes()](const Call& call) {
    std::copy_n(call.input_data(0), bytes, call.output_data());
  };
}

Kernel expand_kernel(StepBuilder& /*steps*/, const Node& node) {
  return strided_copy(node, 0, strides_of(node.input(0).shape()));
}

Kernel transpose_kernel(StepBuilder& /*steps*/, const Node& node) {
  const Extents input_strides = strides_of(node.input(0).shape());
  Extents strides;
  for (const int64_t axis : node.integers("permutation")) {
    strides.push_back(input_strides[axis]);
  }
  return strided_copy(node, 0, strides);
}

Kernel slice_kernel(StepBuilder& /*steps*/, const Node& node) {
  Extents strides = strides_of(node.input(0).shape());
  int64_t first = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    first += node.integers("starts")[axis] * strides[axis];
    // A step that is never taken may be large enough to overflow.
    strides[axis] *= node.output().extent(axis) > 1 ? node.integers("steps")[axis] : 0;
  }
  return strided_copy(node, first, strides);
}

Kernel concat_kernel(StepBuilder& /*steps*/, const Node& node) {
  const int64_t rows = product(node.output().shape().first(node.integer("axis")));
  Extents row_bytes;
  for (size_t i = 0; i < node.input_count(); ++i) {
    row_bytes.push_back(static_cast<int64_t>(node.input(i).bytes()) / rows);
  }
  return [=](const Call& call) {
    std::byte* y = call.output_data();
    for (int64_t row = 0; row < rows; ++row) {
      for (size_t part = 0; part < row_bytes.size(); ++part) {
        y = std::copy_n(call.input_data(part) + row * row_bytes[part], row_bytes[part], y);
      }
    }
  };
}

Kernel pad_kernel(StepBuilder& /*steps*/, const Node& node) {
  const Value x = node.input(0);
  const std::string_view mode = node.text("mode");
  std::vector<Extents> sources(x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = node.integers("pads")[axis];
    for (int64_t i = 0; i < node.output().extent(axis); ++i) {
      sources[axis].push_back(pad_source(mode, i - before, x.extent(axis)));
    }
  }
  return [sources, strides = strides_of(x.shape())](const Call& call) {
    remap(call, sources, strides, call.has_input(1) ? call.input_bits(1)[0] : 0);
  };
}

}  // namespace tenon::reference
