// Finds the node of a model at which a plugin breaks its contract, which comparing values cannot.
// This header includes none of the core's.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <tenon/tenon.h>

namespace tenon::conform {

struct Audit {
  std::string model;  ///< Its path.
  std::string plugin;
  std::vector<std::string> folders;
  std::vector<std::pair<std::string, std::string>> options;  ///< As for tenon_options_set.
  std::span<const tenon_tensor> inputs;                      ///< In the model's order.

  /// Told a node's name before the plugin works on it, "" before it works on several, and null
  /// when it has returned. So whoever watches this process knows where it crashed or hung.
  std::function<void(const char* node)> announce;
};

struct Breach {
  std::string node;  ///< Empty if it showed at no single node.
  std::string fault;
  std::string detail;
};

/// Runs the model once, giving the plugin each node that it takes as a partition of its own, under
/// the guards of the check "results". Returns the first breach. Throws if the model cannot be run.
std::optional<Breach> perform(const Audit& audit);

}  // namespace tenon::conform
