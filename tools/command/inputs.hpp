// Gives each of a model's inputs a tensor, from a file or generated.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

#include "tools/command/json.hpp"
#include "tools/command/settings.hpp"

namespace tenon::tools {

struct Input {
  std::string name;
  Tensor tensor;
  std::string file;                ///< Empty if the tensor was generated.
  std::vector<std::string> notes;  ///< What was converted, assumed or generated.
};

enum class MissingInputs : uint8_t { Refuse, Generate };

/// In the model's order.
std::vector<Input> gather_inputs(const Model& model, const Settings& settings,
                                 MissingInputs missing);

/// The same for a model that is not loaded, from the inputs that it declares.
std::vector<Input> gather_inputs(std::span<const TensorView> declared, const Settings& settings,
                                 MissingInputs missing);

/// The fields `name`, `dtype` and `shape`.
Json tensor_json(const TensorView& tensor);

/// Such as "float32 1x3x224x224".
std::string type_and_shape(const TensorView& tensor);

}  // namespace tenon::tools
