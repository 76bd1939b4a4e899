#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include <tenon/tenon.h>

#include "schedule/execution.hpp"
#include "schedule/model.hpp"

namespace tenon::core {

class Completion;
class RunThread;

/// The state for one run of a model at a time. tenon.h states the contract.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Waits for a run that was submitted.
  ~Session();

  const Model& model() const { return *model_; }

  void keep(size_t output, Keeping keeping);

  /// With a trace, records what ran.
  void run(std::span<const tenon_tensor> inputs, Trace* trace = nullptr);
  void run_inputs(std::span<const tenon_input> inputs, Trace* trace = nullptr);

  /// Checks the inputs, and leaves the rest to the session's thread.
  std::shared_ptr<const Completion> submit(std::span<const tenon_input> inputs);

  /// Empty unless the last run has ended, and succeeded.
  std::span<const tenon_tensor> outputs() const {
    return is_busy_ ? std::span<const tenon_tensor>() : outputs_;
  }

  DeviceTensor::Ref device_output(size_t index) const;
  Traffic traffic() const { return is_busy_ ? Traffic() : resources_.traffic; }

  void cancel() { resources_.is_cancelled = true; }

 private:
  struct Running {
    explicit Running(std::shared_ptr<const Function> chosen)
        : function(std::move(chosen)), execution(*function) {}

    std::shared_ptr<const Function> function;
    Execution execution;
  };

  /// What a run keeps of the executions that it replaces, since their outputs may be its inputs.
  struct Remains {
    std::vector<std::shared_ptr<const Function>> functions;
    std::vector<Buffer> buffers;
  };

  /// Makes the session busy and takes the inputs. Unless it throws, `execute` must follow.
  template <typename Input>
  void begin(std::span<const Input> inputs);
  void execute(Trace* trace);
  void compute(Trace* trace);
  void shed_memory(Remains& remains);
  void claim();
  void end() noexcept;

  void bind(std::span<const tenon_tensor> inputs);
  void bind(std::span<const tenon_input> inputs);

  void select_function(Remains& remains);
  void start_afresh(std::shared_ptr<const Function> function, Remains& remains);
  void appoint_keepers();
  void collect_outputs();
  void forget_outputs() noexcept;

  std::shared_ptr<const Model> model_;
  Resources resources_;
  std::atomic<bool> is_busy_{false};
  std::vector<tenon_tensor> given_;
  std::vector<const tenon_tensor*> matched_;
  std::vector<Argument> arguments_;
  std::vector<Resident> device_inputs_;
  std::vector<Resident> device_outputs_;
  std::vector<Extents> function_extents_;
  std::unique_ptr<Running> running_;
  std::vector<tenon_tensor> outputs_;
  std::unique_ptr<RunThread> thread_;  ///< Made by the first submit. Last, so that it ends first.
};

}  // namespace tenon::core
