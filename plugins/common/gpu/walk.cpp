#include "walk.hpp"

#include <algorithm>

namespace tenon::gpu {

Strides strides_of(std::span<const int64_t> shape) {
  Strides strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return strides;
}

Walk::Walk(std::span<const int64_t> shape, const std::vector<Strides>& operands)
    : strides(operands.size()) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) {
      continue;
    }
    bool merges = !extents.empty();
    for (size_t i = 0; merges && i < operands.size(); ++i) {
      merges = operands[i][axis] == strides[i].back() * extents.back();
    }
    if (merges) {
      extents.back() *= shape[axis];
      continue;
    }
    extents.push_back(shape[axis]);
    for (size_t i = 0; i < operands.size(); ++i) {
      strides[i].push_back(operands[i][axis]);
    }
  }
  if (extents.empty()) {
    extents = {1};
    std::ranges::fill(strides, Strides{0});
  }
}

bool Walk::keeps_fours(size_t operand) const {
  const Strides& steps = strides[operand];
  return extents[0] % 4 == 0 && steps[0] == 1 &&
         std::all_of(steps.begin() + 1, steps.end(), [](int64_t step) { return step % 4 == 0; });
}

void Walk::pass(Dispatch& dispatch) const {
  dispatch.ints(fill_axes(extents));
  for (const Strides& operand : strides) {
    dispatch.ints(fill_axes(operand));
  }
}

sdk::Answer check_axes(size_t count) {
  return count <= Walk::kMostAxes ? sdk::accept()
                                  : sdk::decline("more than 8 of its axes cannot be merged");
}

std::vector<int64_t> fill_axes(std::vector<int64_t> values) {
  values.resize(Walk::kMostAxes);
  return values;
}

}  // namespace tenon::gpu
