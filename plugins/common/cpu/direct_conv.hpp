#pragma once

#include <string>

#include "conv_shape.hpp"
#include "product.hpp"

namespace tenon::cpu {

/// Convolution as a product for each group, whose rows are pixels and whose depth is taps by
/// channels.
template <typename T>
class DirectConv {
 public:
  /// What one run works on.
  struct Data {
    const T* x;
    size_t first_pixel;  ///< The one at `x`. Only for a pointwise convolution may it be above 0.
    const T* weights;
    Output<T> output;
  };

  DirectConv(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node);

  std::string kernel() const;
  const T* weights(const sdk::Frame& frame) const { return weights_.get(frame); }
  size_t scratch_size() const;
  Tasks make_tasks(sdk::StepBuilder& steps) const;

  void compute_task(const Data& data, size_t task, T* scratch) const;

  /// Computes whole rows of the result, counted through all images.
  void compute_rows(const Data& data, Range rows, T* scratch) const;

 private:
  enum class Method : uint8_t {
    Pointwise,  ///< The input is the left-hand matrix as it is.
    Windows,    ///< Each block's windows are copied first.
    Narrow,     ///< See NarrowConv.
  };

  void compute_block(const Data& data, const Block& whole, T* scratch) const;

  ConvShape shape_;
  Panels<T> panels_;
  Method method_ = Method::Pointwise;
  Weights<T> weights_;
  Product<T> product_;
  size_t threads_ = 1;  ///< These three are for Method::Narrow, which has no Product.
  Split rows_;
  Split spans_;
};

}  // namespace tenon::cpu
