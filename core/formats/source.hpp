// From files to graphs. This is all that the rest of the core knows of formats.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/evaluator.hpp"
#include "graph/graph.hpp"

namespace tenon::core {

/// An input or output as the file declares it.
struct Port {
  std::string name;
  std::optional<DType> dtype;      ///< Always known for an input.
  std::optional<Extents> extents;  ///< -1 where an extent is not fixed; absent if the rank is not.

  /// Whether `extents` are only the usual ones. Paddle does not hold an input to them, and OCR
  /// models declare one size and are run at others.
  bool takes_other_extents = false;

  bool is_fixed() const { return extents && std::ranges::count(*extents, -1) == 0; }

  /// The extents for which to import, to take `given`: the declared ones, with -1 where they
  /// differ.
  Extents extents_for(std::span<const int64_t> given) const {
    Extents open = extents.value_or(Extents(given.size(), -1));
    for (size_t i = 0; takes_other_extents && i < std::min(open.size(), given.size()); ++i) {
      open[i] = open[i] == given[i] ? open[i] : -1;
    }
    return open;
  }
};

struct SavedModel;

/// A model that has been read, and whose operators are all known.
struct Source {
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  /// Builds the graph, with inputs and outputs in the ports' order, for these extents of the inputs
  /// (-1 for a symbol). It throws NeedsSizes if it cannot do without more of them. It may be called
  /// many times, though never twice at once, and calls after the first share their weights.
  std::function<Graph(Evaluator&, std::span<const Extents>)> import;

  /// Null unless it is a .tenon file, whose graphs are simplified already.
  std::shared_ptr<const SavedModel> saved;

  bool is_paddle = false;
};

/// `path` is a model file or a folder that holds one. Errors name the file and what it really is.
/// `params`, unless it is empty, is a Paddle model's parameter file.
Source open_model_file(const std::string& path, const std::string& params = {});

/// Copies the bytes. `folder` is where external weights are, if there is one.
Source open_model_bytes(std::span<const std::byte> bytes, const std::optional<std::string>& folder,
                        const std::string& params = {});

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a file that holds one ONNX TensorProto.
NamedTensor load_onnx_tensor(const std::string& path);

}  // namespace tenon::core
