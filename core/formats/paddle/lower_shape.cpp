// Operators that read a shape, or change it and leave the elements in order.
#include <algorithm>
#include <array>

#include "formats/axes.hpp"
#include "formats/movement.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

Results assign(Call& call) {
  call.allow({"Target", "dst_place_type"});
  return call.items("X");
}

Results shape(Call& call) {
  const Shape extents = call.input("Input").shape();
  const DType dtype = call.type() == "shape64" ? DType::Int64 : DType::Int32;
  return Var(call.builder(), call.builder().sizes(extents, {std::ssize(extents)}, dtype));
}

Results size(Call& call) {
  return Var(call.builder(), call.builder().sizes({call.input("Input").count()}, {}));
}

Results reshape(Call& call) {
  return reshape_to(call.input(), call.list("shape", {"ShapeTensor", "Shape"}), true);
}

Results flatten_to_matrix(Call& call) {
  const Var x = call.input();
  const int64_t axis = call.integer("axis", 1);
  if (axis == 0 || std::cmp_equal(axis, x.rank())) {
    return x.flat().unsqueeze(axis == 0 ? 0 : 1);
  }
  return x.merge(axis, -1).merge(0, -2);
}

Results flatten(Call& call) {
  return call.input().with_rank(1).merge(call.integer("start_axis", 1),
                                         call.integer("stop_axis", 1));
}

/// A listed axis stays if its extent is not 1, so the rank may follow from the sizes.
Results squeeze(Call& call) {
  const Var x = call.input();
  const Dims listed = call.list("axes");
  if (listed.empty() || x.rank() == 0) {
    return squeeze_all(x);
  }
  Dims removed;
  for (const Dim& axis : normalize_axes(listed, x.rank())) {
    const Dim extent = x.extent(fixed(axis, "the axis"));
    if (call.builder().depends_on_data(extent) ||
        fixed(equal(extent, 1), "whether an axis has extent 1") != 0) {
      removed.push_back(axis);
    }
  }
  return x.reshape(remove_axes(x.shape(), removed));
}

/// One after another, so each axis is counted among those that there are by then.
Results unsqueeze(Call& call) {
  Var x = call.input();
  for (const Dim& axis : call.list("axes", {"AxesTensorList", "AxesTensor"})) {
    x = x.unsqueeze(fixed(axis, "the axis"));
  }
  return x;
}

Results is_empty(Call& call) {
  return Var(call.builder(),
             call.builder().sizes({equal(call.input().count(), 0)}, {}, DType::Bool));
}

constexpr auto kShapeRules = std::to_array<Rule>({
    {"assign memcpy memcpy_d2h memcpy_h2d share_data", assign},
    {"flatten flatten2", flatten_to_matrix},
    {"flatten_contiguous_range", flatten},
    {"is_empty", is_empty},
    {"reshape reshape2", reshape},
    {"shape shape64", shape},
    {"size", size},
    {"squeeze squeeze2", squeeze},
    {"unsqueeze unsqueeze2", unsqueeze},
});

}  // namespace

Rules shape_rules() {
  return kShapeRules;
}

}  // namespace tenon::core::paddle
