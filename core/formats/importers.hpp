// Other frameworks' files. importers.cpp reads them, and no_importers.cpp takes its place in a core
// that is built without. Each also defines load_onnx_tensor.
#pragma once

#include <string>
#include <vector>

#include "formats/mapped_file.hpp"
#include "formats/source.hpp"

namespace tenon::core {

/// Where a model is, and where its weights are to be looked for if they are not in it.
struct Whereabouts {
  std::string path;  ///< Empty for a model in memory.
  std::vector<std::string> folders;
  std::string params;  ///< A Paddle model's parameter file or folder, if the app has named it.
};

Source import_model(SharedBytes bytes, Whereabouts where);

}  // namespace tenon::core
