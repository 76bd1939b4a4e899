#include "schedule/session.hpp"

#include <algorithm>
#include <utility>

#include "schedule/inputs.hpp"
#include "schedule/trace.hpp"

namespace tenon::core {
namespace {

/// However a run ends, an idle session holds no thread, and the caller has its own cores back.
struct RunScope {
  RunScope(Resources& lent, Trace* trace) : resources(lent) {
    resources.is_cancelled = false;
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

}  // namespace

Session::Session(std::shared_ptr<const Model> model)
    : model_(std::move(model)),
      resources_(model_->backends()),
      matched_(model_->inputs().size()),
      arguments_(model_->inputs().size()) {}

std::unique_ptr<Session::Running> Session::select_function() {
  if (running_ && (model_->has_one_function() ||
                   std::ranges::equal(arguments_, function_extents_, {}, &Argument::extents))) {
    return nullptr;
  }
  std::vector<Extents> extents(arguments_.size());
  std::ranges::transform(arguments_, extents.begin(), &Argument::extents);
  std::shared_ptr<const Function> function = model_->function_for(extents);
  std::unique_ptr<Running> former;
  if (!running_ || running_->function != function) {
    former = std::exchange(running_, std::make_unique<Running>(std::move(function)));
  }
  function_extents_ = std::move(extents);
  return former;
}

void Session::run(std::span<const tenon_tensor> inputs, Trace* trace) {
  const RunScope scope(resources_, trace);
  try {
    match_inputs(model_->inputs(), inputs, matched_);
    for (size_t i = 0; i < matched_.size(); ++i) {
      arguments_[i].data = matched_[i]->data;
      arguments_[i].extents.assign(matched_[i]->shape, matched_[i]->shape + matched_[i]->rank);
    }
  } catch (...) {
    outputs_.clear();
    throw;
  }
  outputs_.clear();  // Only now: `inputs` may be these very structs.

  const std::unique_ptr<Running> former = select_function();
  running_->execution.run(arguments_, resources_);

  const Graph& graph = *running_->function->graph;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Argument& output = running_->execution.output(i);
    outputs_.push_back({model_->outputs()[i].name.c_str(), output.data, output.extents.data(),
                        static_cast<int32_t>(output.extents.size()),
                        static_cast<tenon_dtype>(graph.values[graph.outputs[i]].dtype)});
  }
  model_->note_finished_run();
  const bool was_refused = resources_.team.was_refused();
  if (was_refused) {
    model_->note_refused_binding();
  }
  if (trace != nullptr) {
    trace->was_binding_refused = was_refused;
    trace->arena_bytes += running_->execution.held_bytes(false);
    trace->total_ms = trace->clock.ms();
  }
}

}  // namespace tenon::core
