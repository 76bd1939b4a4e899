#include "product.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "tiling.hpp"

namespace tenon::gpu {
namespace {

Dispatch start_dispatch(const Product& product, const Tiling& tiling, bool in_halves) {
  const char* tiled = tiling.is_cooperative() ? "gemm_matrix" : "gemm_tiled";
  Kernel kernel{tiling.is_tiled() ? tiled : "gemm_direct", "gemm"};
  product.shape.define(kernel);
  kernel.define("A_TYPE", static_cast<int>(product.a.dtype))
      .define("B_TYPE", static_cast<int>(product.b.slot.dtype))
      .define("HALF_MATH", in_halves ? 1 : 0)
      .define("IMAGES", tiling.reads_images ? 1 : 0)
      .define("ITEM_ROWS", tiling.item_rows)
      .define("ITEM_COLUMNS", tiling.item_columns);
  if (product.shape.is_filtered) {
    kernel.define("FILTER_SIZE", product.shape.window->kernel[2]);
  }
  const int64_t tasks = tiling.tasks(product.shape);
  if (!tiling.is_tiled()) {
    Dispatch dispatch = Dispatch::per_item(std::move(kernel), tasks, tiling.group_size());
    dispatch.extents[1] = tiling.parts;
    return dispatch;
  }
  kernel.define("TILE_ROWS", tiling.tile_rows)
      .define("TILE_COLUMNS", tiling.tile_columns)
      .define("CHUNK", tiling.chunk)
      .define("SLICES", tiling.slices);
  return Dispatch::fixed(std::move(kernel), {tasks, tiling.parts, 1}, tiling.group_size());
}

Recipe make_recipe(const Product& product, const Tiling& tiling, bool in_halves, Slot parts) {
  Recipe recipe{product.b.preparation};
  Dispatch sums = start_dispatch(product, tiling, in_halves);
  for (const Slot operand : {product.a, product.b.slot}) {
    tiling.reads_images ? sums.image(operand) : sums.read(operand);
  }
  product.shape.pass(sums.read(product.bias), tiling.part_depth(product.shape));
  (tiling.parts == 1 ? product.epilogue : Epilogue(parts)).pass(sums);
  product.shape.pass_window(sums);
  if (product.shape.is_filtered) {
    sums.read(product.filter).reals(product.activation);
  }
  recipe.dispatches.push_back(std::move(sums));
  if (tiling.parts != 1) {
    const int64_t results = product.shape.results();
    Dispatch total = Dispatch::per_item({"add_parts", "add_parts"}, divide_up(results, 4));
    product.epilogue.pass(total.read(parts).integer(results).integer(tiling.parts));
    recipe.dispatches.push_back(std::move(total));
    recipe.scratch_bytes = sizeof(float) * results * tiling.parts;
  }
  recipe.dispatches.insert(recipe.dispatches.end(), product.ending.begin(), product.ending.end());
  return recipe;
}

}  // namespace

bool fits_image(Slot slot, const Traits& traits) {
  return slot.dtype != DType::BFloat16 && slot.count != 0 && slot.count % 4 == 0 &&
         static_cast<uint64_t>(slot.count / 4) <= traits.max_image_pixels;
}

void add_product(Builder& builder, std::span<const sdk::Node> nodes, Product product) {
  const Traits& traits = builder.traits();
  // An operand that is stored in float32 may not fit.
  const bool has_halves = product.b.is_narrowed && product.a.dtype == DType::Float16 &&
                          traits.has_half_arithmetic && !product.shape.is_filtered;
  const std::vector<Tiling> tilings =
      rank_tilings(product.shape, traits,
                   product.shape.has_vectors() && !product.shape.is_filtered &&
                       fits_image(product.a, traits) && fits_image(product.b.slot, traits),
                   has_halves);
  const std::string problem =
      product.name + product.shape.describe() + " a=" + short_name(product.a.dtype) +
      " b=" + short_name(product.b.slot.dtype) + (has_halves ? " sums=f16" : " sums=f32");
  const Slot parts = builder.variable_scratch(DType::Float32);
  const auto shared = std::make_shared<const Product>(std::move(product));

  std::vector<Candidate> candidates;
  const auto offer = [&](const Tiling& tiling, bool in_halves) {
    const char* types = in_halves                                ? "_f16_"
                        : shared->b.slot.dtype == DType::Float16 ? "_f32_f16w_"
                                                                 : "_f32_";
    candidates.push_back({shared->name + types + tiling.name(),
                          in_halves ? DType::Float16 : DType::Float32,
                          [=] { return make_recipe(*shared, tiling, in_halves, parts); }});
  };
  for (const Tiling& tiling : std::span(tilings).first(tilings.size() - 1)) {
    offer(tiling, has_halves);
  }
  if (has_halves) {
    // In case the driver cannot build half arithmetic after all.
    offer(*std::ranges::find(tilings, false, &Tiling::is_cooperative), false);
  }
  offer(tilings.back(), false);
  const size_t plainest = candidates.size() - 1;
  builder.add_tuned(nodes, problem, std::move(candidates), plainest);
}

}  // namespace tenon::gpu
