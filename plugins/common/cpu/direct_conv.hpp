#pragma once

#include <string>

#include "conv_shape.hpp"
#include "product.hpp"

namespace tenon::cpu {

/// Convolution as a product for each group, whose rows are pixels and whose depth is taps by
/// channels. A pointwise one reads its input as it is; any other copies a block's windows first.
class DirectConv {
 public:
  /// What one run works on.
  struct Data {
    const float* x;
    size_t first_pixel;  ///< The one at `x`. Only for a pointwise convolution may it be above 0.
    const float* weights;
    Output output;
  };

  DirectConv(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node);

  std::string kernel() const;
  const Product& product() const { return product_; }
  const float* weights(const sdk::Frame& frame) const { return weights_.get(frame); }

  /// Computes one of the product's blocks, with the scratch that the product asks for.
  void compute(const Data& data, const Block& block, float* scratch) const;

  /// Computes all the channels of any number of pixels.
  void compute_pixels(const Data& data, Range pixels, float* scratch) const;

 private:
  ConvShape shape_;
  bool copies_ = false;
  Weights weights_;
  Product product_;
};

}  // namespace tenon::cpu
