#pragma once

#include <memory>
#include <span>
#include <vector>

#include <tenon/tenon.h>

#include "schedule/execution.hpp"
#include "schedule/model.hpp"

namespace tenon::core {

/// The state for one run of a model at a time. tenon.h states the contract.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);

  const Model& model() const { return *model_; }

  /// With a trace, records what ran.
  void run(std::span<const tenon_tensor> inputs, Trace* trace = nullptr);

  /// Empty unless the last run succeeded.
  std::span<const tenon_tensor> outputs() const { return outputs_; }

  void cancel() { resources_.is_cancelled = true; }

 private:
  struct Running {
    explicit Running(std::shared_ptr<const Function> chosen)
        : function(std::move(chosen)), execution(*function) {}

    std::shared_ptr<const Function> function;
    Execution execution;
  };

  /// Returns what it replaces, whose outputs may be this run's inputs.
  std::unique_ptr<Running> select_function();

  std::shared_ptr<const Model> model_;
  Resources resources_;
  std::vector<const tenon_tensor*> matched_;
  std::vector<Argument> arguments_;
  std::vector<Extents> function_extents_;
  std::unique_ptr<Running> running_;
  std::vector<tenon_tensor> outputs_;
};

}  // namespace tenon::core
