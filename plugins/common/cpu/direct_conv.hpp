#pragma once

#include <string>

#include "conv_shape.hpp"
#include "product.hpp"

namespace tenon::cpu {

/// Convolution as a product for each group, whose rows are pixels and whose depth is taps by
/// channels.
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
  const float* weights(const sdk::Frame& frame) const { return weights_.get(frame); }
  size_t scratch_floats() const;
  Tasks make_tasks(sdk::StepBuilder& steps) const;

  void compute_task(const Data& data, size_t task, float* scratch) const;

  /// Computes whole rows of the result, counted through all images.
  void compute_rows(const Data& data, Range rows, float* scratch) const;

 private:
  enum class Method : uint8_t {
    Pointwise,  ///< The input is the left-hand matrix as it is.
    Windows,    ///< Each block's windows are copied first.
    Narrow,     ///< See NarrowConv.
  };

  void compute_block(const Data& data, const Block& whole, float* scratch) const;

  ConvShape shape_;
  Panels panels_;
  Method method_ = Method::Pointwise;
  Weights weights_;
  Product product_;
  size_t threads_ = 1;  ///< These three are for Method::Narrow, which has no Product.
  Split rows_;
  Split spans_;
};

}  // namespace tenon::cpu
