#include "formats/resampling.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {

Var Resampling::apply(Var x) const {
  Dims whole(x.rank(), float_to_bits(0));
  whole.resize(2 * x.rank(), float_to_bits(1));
  return emit(
      Op::Resize, {x},
      {attribute::integers("shape", shape), attribute::reals("scales", scales),
       attribute::reals("region", region.empty() ? whole : region), attribute::text("mode", mode),
       attribute::text("coordinates", coordinates), attribute::text("rounding", rounding),
       attribute::real("cubic_a", cubic_a), attribute::flag("exclude_outside", exclude_outside),
       attribute::flag("antialias", antialias), attribute::real("extrapolation", extrapolation)});
}

void Resampling::scale(Var x, Dims bits) {
  shape = x.shape();
  if (bits.size() != shape.size()) {
    throw invalid("there are {} scales for {}", bits.size(), to_string(shape));
  }
  for (size_t i = 0; i < shape.size(); ++i) {
    if (bits[i].is_constant() && !(float_from_bits(bits[i].constant()) > 0)) {
      throw invalid("cannot resize by a scale of {}", float_from_bits(bits[i].constant()));
    }
    shape[i] = scaled(shape[i], bits[i]);
  }
  scales = std::move(bits);
}

Var grid_of(Var matrices, const Dims& size, bool aligns_corners) {
  const Var theta = matrices.expect_rank("theta", 3, 3).widened();
  if (size.size() != 4 && size.size() != 5) {
    throw invalid("the size has {} entries, but must have 4 or 5", size.size());
  }
  const Shape space(size.begin() + 2, size.end());
  Vars coordinates;
  for (size_t axis = space.size(); axis-- > 0;) {
    const Var doubled = iota(theta.builder(), space[axis], theta.dtype()) * 2;
    const Var line = aligns_corners ? doubled / theta.like_size(max(space[axis] - 1, 1))
                                    : (doubled + 1) / theta.like_size(space[axis]);
    coordinates.push_back((line - 1).along(axis, space.size()).expand(space));
  }
  coordinates.push_back(theta.like(1).expand(space));
  return matmul(stack(coordinates, -1).merge(0, -2), theta, false, true)
      .unmerge(1, space)
      .cast(matrices.dtype());
}

}  // namespace tenon::core
