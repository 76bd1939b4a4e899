#include <algorithm>

#include "family.hpp"

namespace tenon::gpu {
namespace {

constexpr size_t kPartsPerLaunch = 8;

std::optional<sdk::Answer> supports_concat(const sdk::Node& node, const Traits& /*traits*/) {
  return node.op() == Op::Concat ? std::optional(sdk::accept()) : std::nullopt;
}

void lower_concat(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const int64_t rows = sdk::product(node.output().shape().first(node.integer("axis")));
  std::vector<Slot> parts;
  bool fits_half = true;
  int64_t run = 4;
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.input(i).count() != 0) {
      parts.push_back(builder.read(node.input(i)));
      fits_half = fits_half && parts.back().dtype == DType::Float16;
      run = parts.back().count / rows % 4 == 0 ? run : 1;
    }
  }
  const Slot y = builder.write(node.output(), fits_half);

  const size_t most = std::min<size_t>(kPartsPerLaunch, builder.traits().max_inputs);
  std::vector<Dispatch> dispatches;
  int64_t first_column = 0;
  for (size_t first = 0; first < parts.size(); first += most) {
    std::vector<Slot> batch(parts.data() + first,
                            parts.data() + std::min(first + most, parts.size()));
    batch.resize(kPartsPerLaunch);
    std::vector<int64_t> ends;
    int64_t width = 0;
    for (const Slot& part : batch) {
      width += part.count / rows;
      ends.push_back(width);
    }
    Dispatch dispatch = Dispatch::per_item({"move", "concat"}, rows * width / run);
    for (const Slot& part : batch) {
      dispatch.read(part);
    }
    dispatch.write(y).integer(rows * width).mode(run).ints(ends);
    dispatches.push_back(dispatch.integer(first_column).integer(y.count / rows));
    first_column += width;
  }
  builder.add(work.nodes, "concat_" + short_name(y.dtype), y.dtype, dispatches);
}

}  // namespace

extern const Family kConcat{supports_concat, lower_concat};

}  // namespace tenon::gpu
