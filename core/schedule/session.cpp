#include "schedule/session.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"
#include "schedule/inputs.hpp"
#include "schedule/run_thread.hpp"
#include "schedule/trace.hpp"

namespace tenon::core {
namespace {

/// However a run ends, an idle session holds no worker, and the caller has its own cores back.
struct RunScope {
  RunScope(Resources& lent, Trace* trace) : resources(lent) {
    resources.trace = trace;
    resources.team.enlist_caller();
  }
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

  ~RunScope() {
    resources.team.dismiss();
    resources.trace = nullptr;
  }

  Resources& resources;
};

Error still_running() {
  return invalid("the session is still running; wait for that run, or use another session");
}

}  // namespace

Session::Session(std::shared_ptr<const Model> model)
    : model_(std::move(model)),
      resources_(model_->backends()),
      matched_(model_->inputs().size()),
      arguments_(model_->inputs().size()) {
  if (const std::string& target = model_->options().target; !target.empty()) {
    throw invalid("the model was loaded for the absent chip \"{}\", so it can only be saved",
                  target);
  }
  while (device_inputs_.size() < model_->inputs().size()) {
    device_inputs_.emplace_back(resources_);
  }
  while (device_outputs_.size() < model_->outputs().size()) {
    device_outputs_.emplace_back(resources_);
  }
}

Session::~Session() = default;

void Session::claim() {
  if (is_busy_.exchange(true)) {
    throw still_running();
  }
}

void Session::end() noexcept {
  for (Resident& input : device_inputs_) {
    input.hold({});
  }
  is_busy_ = false;
}

void Session::forget_outputs() noexcept {
  outputs_.clear();
  for (Resident& output : device_outputs_) {
    output.hold({});
  }
}

void Session::keep(size_t output, Keeping keeping) {
  if (output >= device_outputs_.size()) {
    throw invalid("there is no output {}; the model has {}", output, device_outputs_.size());
  }
  claim();
  device_outputs_[output].keep(keeping);
  end();
}

DeviceTensor::Ref Session::device_output(size_t index) const {
  if (is_busy_) {
    throw still_running();
  }
  if (index >= outputs_.size()) {
    throw invalid("no run has produced output {}", index);
  }
  if (!device_outputs_[index].tensor()) {
    throw invalid("output \"{}\" was not kept on its device; ask for that before the run",
                  outputs_[index].name);
  }
  return device_outputs_[index].tensor();
}

void Session::bind(std::span<const tenon_tensor> inputs) {
  match_inputs(model_->inputs(), inputs, matched_);
  for (size_t i = 0; i < matched_.size(); ++i) {
    arguments_[i].data = matched_[i]->data;
    arguments_[i].resident = nullptr;
    arguments_[i].extents.assign(matched_[i]->shape, matched_[i]->shape + matched_[i]->rank);
  }
}

void Session::bind(std::span<const tenon_input> inputs) {
  // Stands for a device tensor's elements while the inputs are checked.
  alignas(TENON_ALIGNMENT) static constexpr std::byte kElsewhere{};
  given_.clear();
  for (const tenon_input& input : inputs) {
    tenon_tensor& tensor = given_.emplace_back(input.tensor);
    if (const DeviceTensor* source = DeviceTensor::from_handle(input.device_tensor)) {
      tensor = source->description();
      tensor.name = input.tensor.name;
      tensor.data = &kElsewhere;
    }
  }
  bind(given_);
  for (size_t i = 0; i < matched_.size(); ++i) {
    const tenon_input& input = inputs[static_cast<size_t>(matched_[i] - given_.data())];
    if (const DeviceTensor* source = DeviceTensor::from_handle(input.device_tensor)) {
      device_inputs_[i].hold(DeviceTensor::Ref(source));
      arguments_[i].point_at(device_inputs_[i]);
    }
  }
}

template <typename Input>
void Session::begin(std::span<const Input> inputs) {
  claim();
  resources_.is_cancelled = false;
  resources_.traffic = {};
  try {
    bind(inputs);
  } catch (...) {
    forget_outputs();
    end();
    throw;
  }
  forget_outputs();  // Only now: `inputs` may be these very structs.
}

void Session::start_afresh(std::shared_ptr<const Function> function, Remains& remains) {
  auto fresh = std::make_unique<Running>(std::move(function));
  if (running_) {
    remains.functions.push_back(running_->function);
    running_->execution.hand_over(arguments_, remains.buffers);
  }
  running_ = std::move(fresh);
}

void Session::select_function(Remains& remains) {
  if (running_ && ((model_->has_one_function() && !model_->takes_other_extents()) ||
                   std::ranges::equal(arguments_, function_extents_, {}, &Argument::extents))) {
    return;
  }
  std::vector<Extents> extents(arguments_.size());
  std::ranges::transform(arguments_, extents.begin(), &Argument::extents);
  std::shared_ptr<const Function> function = model_->function_for(extents);
  if (!running_ || running_->function != function) {
    start_afresh(std::move(function), remains);
  }
  function_extents_ = std::move(extents);
}

void Session::appoint_keepers() {
  Execution& execution = running_->execution;
  for (const Keeping keeping : {Keeping::OnDevice, Keeping::OnHost, Keeping::No}) {
    for (size_t i = 0; i < device_outputs_.size(); ++i) {
      if (device_outputs_[i].keeping() == keeping) {
        execution.keeper(i) = keeping == Keeping::No ? nullptr : &device_outputs_[i];
      }
    }
  }
}

void Session::collect_outputs() {
  const Graph& graph = *running_->function->graph;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Argument& output = running_->execution.output(i);
    const DType dtype = graph.values[graph.outputs[i]].dtype;
    Resident& resident = device_outputs_[i];
    const bool is_wanted = resident.keeping() != Keeping::No;
    outputs_.push_back({model_->outputs()[i].name.c_str(), is_wanted ? nullptr : output.data,
                        output.extents.data(), static_cast<int32_t>(output.extents.size()),
                        static_cast<tenon_dtype>(dtype)});
    if (const Resident* keeper = running_->execution.keeper(i); keeper && keeper->tensor()) {
      resident.hold(keeper->tensor());
    } else if (is_wanted) {
      // Such as a constant, or the result of an If or a Loop, whose memory is not ours to give.
      resident.renew(model_->backends().reference(), dtype, output.extents);
      resident.tensor()->write(output.data);
    }
  }
}

void Session::shed_memory(Remains& remains) {
  forget_outputs();
  resources_.drop_arenas();
  std::ranges::for_each(device_inputs_, &Resident::drop_spares);
  std::ranges::for_each(device_outputs_, &Resident::drop_spares);
  start_afresh(running_->function, remains);
}

void Session::compute(Trace* trace) {
  const bool has_run = running_ != nullptr;
  Remains remains;
  select_function(remains);
  // What earlier runs have left must not fail a run that a new session could make, nor may what a
  // failed run leaves fail the next.
  for (bool may_retry = has_run;; may_retry = false) {
    try {
      appoint_keepers();
      running_->execution.run(arguments_, resources_);
      collect_outputs();
      return;
    } catch (const Error& error) {
      if (error.status() != TENON_OUT_OF_MEMORY) {
        throw;
      }
      shed_memory(remains);
      if (!may_retry) {
        throw;
      }
    }
    if (trace != nullptr) {
      trace->forget_since(0);
    }
  }
}

void Session::execute(Trace* trace) {
  try {
    const RunScope scope(resources_, trace);
    compute(trace);

    model_->note_finished_run();
    const bool was_refused = resources_.team.was_refused();
    if (was_refused) {
      model_->note_refused_binding();
    }
    if (trace != nullptr) {
      trace->was_binding_refused = was_refused;
      trace->arena_bytes += running_->execution.held_bytes(false);
      trace->traffic = resources_.traffic;
      trace->total_ms = trace->clock.ms();
    }
  } catch (...) {
    forget_outputs();
    end();
    throw;
  }
  end();
}

void Session::run(std::span<const tenon_tensor> inputs, Trace* trace) {
  begin(inputs);
  execute(trace);
}

void Session::run_inputs(std::span<const tenon_input> inputs, Trace* trace) {
  begin(inputs);
  execute(trace);
}

std::shared_ptr<const Completion> Session::submit(std::span<const tenon_input> inputs) {
  auto completion = std::make_shared<Completion>();
  begin(inputs);
  try {
    if (!thread_) {
      thread_ = std::make_unique<RunThread>([this] { execute(nullptr); }, [this] { cancel(); });
    }
  } catch (...) {
    end();
    throw;
  }
  thread_->start(completion);
  return completion;
}

}  // namespace tenon::core
