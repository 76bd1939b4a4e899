#include "formats/paddle/window.hpp"

#include <utility>

#include "graph/errors.hpp"

namespace tenon::core::paddle {

Dims per_axis(Dims given, std::string_view name, size_t count, int64_t fallback) {
  if (given.size() <= 1) {
    given.resize(count, given.empty() ? fallback : Dim(given.front()));
  }
  if (given.size() != count) {
    throw invalid("\"{}\" has {} entries for {} axes", name, given.size(), count);
  }
  return given;
}

SlidingWindow window_of(Call& call, Var x, Dims kernel) {
  const size_t rank = x.expect_rank("the input", 3, TENON_MAX_RANK).rank() - 2;
  SlidingWindow window{per_axis(std::move(kernel), "the kernel", rank, 0),
                       per_axis(call.list("strides"), "strides", rank, 1),
                       per_axis(call.list("dilations"), "dilations", rank, 1), Dims(2 * rank, 0)};
  window.check();
  const Dims given = call.list("paddings");
  const std::string_view algorithm =
      call.choice("padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
  if (algorithm == "SAME") {
    window.dilations.assign(rank, 1);  // As Paddle does, whatever they were.
    window.pad_to_same(x, true);
  } else if (algorithm == "EXPLICIT") {
    // There is one for each axis, or else each axis's two ends in turn.
    const bool has_ends = given.size() == 2 * rank;
    const Dims pads = has_ends ? given : per_axis(given, "paddings", rank, 0);
    for (size_t i = 0; i < rank; ++i) {
      window.pads[i] = pads[has_ends ? 2 * i : i];
      window.pads[rank + i] = pads[has_ends ? 2 * i + 1 : i];
    }
  }
  return window;
}

}  // namespace tenon::core::paddle
