// Turns a picture into the tensor that a model's input takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/pictures/picture.hpp"
#include "tools/tensors/tensor.hpp"

namespace tenon::tools {

/// A float input gets (pixel * scale - mean) / deviation, where a pixel goes from 0 to 255. What is
/// left unset has the value usual for ImageNet.
struct PictureOptions {
  bool stretch = false;          ///< Otherwise the picture keeps its proportions and is cropped.
  double crop_fraction = 0.875;  ///< How much of the tighter side the crop keeps.
  bool bgr = false;
  std::optional<double> scale;
  std::vector<double> mean;  ///< One value, or one for each channel in the input's order.
  std::vector<double> deviation;
};

struct PictureInput {
  Tensor tensor;
  std::vector<std::string> treatment;  ///< Each thing that was done or assumed, in words.
};

/// `shape` has three axes, or four with the batch first, and -1 where the picture is to decide.
/// Channels are first or last, whichever axis has 1 or 3.
PictureInput picture_to_input(Picture picture, DType dtype, Shape shape,
                              const PictureOptions& options);

}  // namespace tenon::tools
