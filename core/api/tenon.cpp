// The C API's errors, options and models.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <tenon/tenon.h>

#include "api/handles.hpp"
#include "api/reports.hpp"
#include "formats/source.hpp"
#include "graph/errors.hpp"
#include "loader/catalog.hpp"

namespace core = tenon::core;
using namespace tenon::api;

struct tenon_error {
  tenon_status status;
  std::string message;
};

struct tenon_options {
  core::Options options;
};

namespace {

/// For when there is no memory left for an error. Its message fits inside the string.
tenon_error out_of_memory{TENON_OUT_OF_MEMORY, "out of memory"};

struct LoadedTensor : tenon_tensor {
  core::NamedTensor source;
};

tenon_error* make_error(const char* message) noexcept {
  try {
    return new tenon_error{TENON_FAILED, message};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

core::Options default_options() {
  core::Options options;
  options.cache.folder = core::default_cache_folder();
  return options;
}

core::Options options_or_defaults(const tenon_options* options) {
  return options != nullptr ? options->options : default_options();
}

std::vector<tenon_tensor> describe(const std::vector<core::Port>& ports) {
  std::vector<tenon_tensor> tensors;
  tensors.reserve(ports.size());
  for (const core::Port& port : ports) {
    tensors.push_back({port.name.c_str(), nullptr, port.extents ? port.extents->data() : nullptr,
                       port.extents ? static_cast<int32_t>(port.extents->size()) : -1,
                       static_cast<tenon_dtype>(port.dtype.value_or(tenon::DType{}))});
  }
  return tensors;
}

tenon_model* load(core::Source source, const tenon_options* options) {
  auto model = std::make_shared<const core::Model>(std::move(source), options_or_defaults(options));
  return new tenon_model{model, describe(model->inputs()), describe(model->outputs())};
}

void offer(tenon_options* options, core::PluginLocation location) {
  core::Options& given = required(options, "options")->options;
  if (location.name.empty()) {
    const core::Catalog catalog({}, given.plugin_folders);
    location.name = catalog.inspect(location, given.isolation, core::Log(given.log)).name();
  }
  given.offered_plugins.push_back(std::move(location));
}

}  // namespace

tenon_error* tenon::api::current_error() noexcept {
  tenon_error* error = nullptr;
  const tenon_status status =
      catch_errors([] { throw; }, [&](const char* message) { error = make_error(message); });
  if (error != &out_of_memory) {
    error->status = status;
  }
  return error;
}

const char* tenon_version() {
  return TENON_VERSION;
}

tenon_status tenon_error_status(const tenon_error* error) {
  return error != nullptr ? error->status : TENON_OK;
}

const char* tenon_error_message(const tenon_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void tenon_error_destroy(tenon_error* error) {
  if (error != &out_of_memory) {
    delete error;
  }
}

const char* tenon_report_json(const tenon_report* report) {
  return report->json.c_str();
}

void tenon_report_destroy(tenon_report* report) {
  delete report;
}

tenon_error* tenon_options_create(tenon_options** options) {
  return create(options, [] { return new tenon_options{default_options()}; });
}

void tenon_options_destroy(tenon_options* options) {
  delete options;
}

tenon_error* tenon_options_set(tenon_options* options, const char* key, const char* value) {
  return guarded([&] {
    required(options, "options")->options.set(required(key, "key"), required(value, "value"));
  });
}

tenon_error* tenon_options_add_plugin(tenon_options* options, tenon_plugin_entry_function entry) {
  return guarded([&] { offer(options, {"", "", required(entry, "entry")}); });
}

tenon_error* tenon_options_add_plugin_library(tenon_options* options, const char* library) {
  return guarded([&] {
    const std::string path = required(library, "library");
    offer(options, {core::plugin_name_of(path), path, nullptr});
  });
}

void tenon_options_set_log(tenon_options* options, uint32_t min_level,
                           void (*sink)(void* context, uint32_t level, const char* message),
                           void* context) {
  core::LogOptions& log = options->options.log;
  log.min_level = min_level;
  log.sink = sink;
  log.context = context;
}

void tenon_options_set_progress(tenon_options* options,
                                void (*watcher)(void* context, const char* task, uint64_t done,
                                                uint64_t total),
                                void* context) {
  options->options.log.watcher = watcher;
  options->options.log.watcher_context = context;
}

tenon_error* tenon_list_plugins(const tenon_options* options, const char* name, uint32_t open,
                                tenon_report** report) {
  return create(report, [&] {
    return new tenon_report{core::report_plugins(options_or_defaults(options), name, open != 0)};
  });
}

tenon_error* tenon_model_load_file(const char* path, const tenon_options* options,
                                   tenon_model** model) {
  return create(model, [&] {
    return load(core::open_model_file(required(path, "path"), options_or_defaults(options).params),
                options);
  });
}

tenon_error* tenon_model_load_memory(const void* data, size_t bytes, const char* folder,
                                     const tenon_options* options, tenon_model** model) {
  return create(model, [&] {
    const auto* begin = static_cast<const std::byte*>(bytes == 0 ? data : required(data, "data"));
    const auto external = folder != nullptr ? std::optional<std::string>(folder) : std::nullopt;
    return load(
        core::open_model_bytes({begin, bytes}, external, options_or_defaults(options).params),
        options);
  });
}

void tenon_model_destroy(tenon_model* model) {
  delete model;
}

size_t tenon_model_input_count(const tenon_model* model) {
  return model->inputs.size();
}

size_t tenon_model_output_count(const tenon_model* model) {
  return model->outputs.size();
}

const tenon_tensor* tenon_model_input(const tenon_model* model, size_t index) {
  return element(model->inputs, index);
}

const tenon_tensor* tenon_model_output(const tenon_model* model, size_t index) {
  return element(model->outputs, index);
}

tenon_error* tenon_model_save(const tenon_model* model, const char* path, const tenon_tensor* sizes,
                              size_t count, tenon_report** report) {
  return create(report, [&] {
    const core::Model& source = *required(model, "model")->model;
    const core::SavedFile file =
        core::save_model(source, required(path, "path"), given(sizes, count, "sizes"));
    return new tenon_report{core::report_saved(source, file)};
  });
}

tenon_error* tenon_tensor_load_onnx(const char* path, const tenon_tensor** tensor) {
  return create(tensor, [&] {
    auto* loaded = new LoadedTensor{{}, core::load_onnx_tensor(required(path, "path"))};
    const core::Tensor& source = loaded->source.tensor;
    loaded->name = loaded->source.name.c_str();
    loaded->data = source.data();
    loaded->shape = source.extents().data();
    loaded->rank = static_cast<int32_t>(source.extents().size());
    loaded->dtype = static_cast<tenon_dtype>(source.dtype());
    return loaded;
  });
}

void tenon_tensor_destroy(const tenon_tensor* tensor) {
  delete static_cast<const LoadedTensor*>(tensor);
}
