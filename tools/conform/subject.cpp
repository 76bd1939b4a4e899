#include "subject.hpp"

#include <algorithm>

#include "graph/errors.hpp"
#include "loader/catalog.hpp"
#include "loader/library.hpp"
#include "schedule/model.hpp"
#include "schedule/session.hpp"
#include "schedule/trace.hpp"

namespace tenon::conform {
namespace {

core::Options options_of(const Subject& subject) {
  core::Options options;
  options.plugin_folders = plugin_folders();
  // A backend that takes no node of a small graph is no news here.
  options.log.min_level = TENON_LOG_ERROR;
  if (subject.plugin != nullptr) {
    options.offered_plugins.push_back({subject.plugin()->name, "", subject.plugin});
  }
  for (const auto& [key, value] : subject.options) {
    options.set(key, value);
  }
  return options;
}

Tensor copy_of(const tenon_tensor& view) {
  Tensor tensor(DType{view.dtype}, Extents(view.shape, view.shape + view.rank));
  std::copy_n(static_cast<const std::byte*>(view.data), tensor.bytes(),
              tensor.mutable_data<std::byte>());
  return tensor;
}

class Reference : public core::Evaluator {
 public:
  std::optional<std::vector<Tensor>> evaluate(const Graph& graph) override {
    return evaluator_.evaluate(graph);
  }

 private:
  core::Options options_ = options_of({{{"backend", "reference"}, {"threads", "1"}}});
  core::BackendList backends_{options_, core::Log(options_.log)};
  core::ConstantEvaluator evaluator_{backends_.reference()};
};

}  // namespace

std::vector<std::string>& plugin_folders() {
  static std::vector<std::string> folders{core::own_folder() + "/../lib/tenon"};
  return folders;
}

Runner::Runner(const Graph& graph, const Subject& subject)
    : session_(std::make_unique<core::Session>(
          std::make_shared<const core::Model>(core::source_of(graph), options_of(subject)))) {}

Runner::~Runner() = default;

std::vector<tenon_tensor> views_of(std::span<const Tensor> tensors) {
  std::vector<tenon_tensor> views;
  views.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    views.push_back({nullptr, tensor.data(), tensor.extents().data(),
                     static_cast<int32_t>(tensor.extents().size()),
                     static_cast<tenon_dtype>(tensor.dtype())});
  }
  return views;
}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs, std::vector<Step>* steps) {
  core::Trace trace;
  session_->run(views_of(inputs), steps != nullptr ? &trace : nullptr);
  for (size_t i = 0; steps != nullptr && i < trace.steps.size(); ++i) {
    const core::TracedStep& step = trace.steps[i];
    steps->push_back(
        {session_->model().backends()[step.backend].name(), step.kernel, step.ops,
         core::join(step.declined, "; ", [](const core::Refusal& each) { return each.reason; })});
  }
  std::vector<Tensor> outputs;
  for (const tenon_tensor& output : session_->outputs()) {
    outputs.push_back(copy_of(output));
  }
  return outputs;
}

std::unique_ptr<core::Evaluator> open_reference() {
  return std::make_unique<Reference>();
}

std::vector<std::string> usable_plugins() {
  const core::Options options = options_of({});
  const core::Catalog catalog({}, options.plugin_folders);
  std::vector<std::string> names;
  for (const core::PluginLocation& location : catalog.plugins()) {
    const auto list_devices = [&] { core::Plugin(location).devices(core::Log(options.log)); };
    if (catch_errors(list_devices, [](const char*) {}) == TENON_OK) {
      names.push_back(location.name);
    }
  }
  return names;
}

}  // namespace tenon::conform
