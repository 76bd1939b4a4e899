#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <tenon/tenon.h>

#include "data.hpp"
#include "graph/evaluator.hpp"

namespace tenon::core {
class Session;
}

namespace tenon::conform {

/// Where all that is declared here looks for plugins. The core is linked statically, so there is no
/// libtenon for them to lie beside; unless it is set, this is ../lib/tenon from the program.
std::vector<std::string>& plugin_folders();

/// What is being tested: a way to load a model.
struct Subject {
  std::vector<std::pair<std::string, std::string>> options;  ///< As for tenon_options_set.
  tenon_plugin_entry_function plugin = nullptr;              ///< One that no folder holds.
};

struct Step {
  std::string backend;
  std::string kernel;
  std::vector<Op> ops;
  std::string refusals;  ///< Why earlier backends did not run it.
};

/// A graph loaded as a model, with one session.
class Runner {
 public:
  Runner(const Graph& graph, const Subject& subject);
  ~Runner();

  /// Appends what ran to `steps`, unless that is null.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::vector<Step>* steps = nullptr);

  core::Session& session() { return *session_; }

 private:
  std::unique_ptr<core::Session> session_;
};

/// The tensors as a session takes them.
std::vector<tenon_tensor> views_of(std::span<const Tensor> tensors);

/// Computes nodes on the reference plugin.
std::unique_ptr<core::Evaluator> open_reference();

/// The names of the plugins that are installed and can run on this machine.
std::vector<std::string> usable_plugins();

}  // namespace tenon::conform
