// Other frameworks' files. importers.cpp reads them, and no_importers.cpp takes its place in a core
// that is built without. Each also defines load_onnx_tensor.
#pragma once

#include <optional>
#include <string>

#include "formats/mapped_file.hpp"
#include "formats/source.hpp"

namespace tenon::core {

/// External weights are looked for beside `path`, or if that is empty, in `folder`.
Source import_model(SharedBytes bytes, const std::string& path,
                    const std::optional<std::string>& folder);

}  // namespace tenon::core
