#pragma once

#include <span>
#include <string>
#include <vector>

#include "epilogue.hpp"
#include "product_shape.hpp"
#include "weights.hpp"

namespace tenon::gpu {

/// A float product with what goes before and after it in its step.
struct Product {
  std::string name;  ///< The beginning of its kernels' names.
  ProductShape shape;
  Slot a;
  Weights b;
  Slot bias;  ///< For each column of each entry of the batch. May be absent.
  Epilogue epilogue;
  std::vector<Dispatch> ending = {};
  Slot filter = {};  ///< These two are for a shape that is filtered.
  std::vector<float> activation = {};
};

/// Adds its step, with every way of tiling it as a candidate.
void add_product(Builder& builder, std::span<const sdk::Node> nodes, Product product);

/// Whether a slot can be read with Dispatch::image.
bool fits_image(Slot slot, const Traits& traits);

}  // namespace tenon::gpu
