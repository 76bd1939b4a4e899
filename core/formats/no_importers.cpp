#include "formats/importers.hpp"
#include "graph/errors.hpp"

namespace tenon::core {

// NOLINTNEXTLINE(performance-unnecessary-value-param): an importer keeps the bytes.
Source import_model(SharedBytes /*bytes*/, Whereabouts /*where*/) {
  throw unsupported(
      "it is not a .tenon file, and this Tenon was built without its importers "
      "(TENON_IMPORTERS=OFF); convert the model with `tenon compile` from a full build");
}

NamedTensor load_onnx_tensor(const std::string& path) {
  throw unsupported(
      "cannot read \"{}\" as an ONNX tensor, since this Tenon was built without its importers "
      "(TENON_IMPORTERS=OFF); save it as .npy",
      path);
}

}  // namespace tenon::core
