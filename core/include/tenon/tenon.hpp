// Tenon's API for C++ apps: tenon.h, whose comments apply, with RAII and exceptions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <tenon/sdk/dtype.hpp>
#include <tenon/sdk/error.hpp>
#include <tenon/tenon.h>

namespace tenon {

namespace detail {

template <auto Destroy>
struct Deleter {
  template <typename T>
  void operator()(T* object) const {
    Destroy(object);
  }
};

template <typename T, auto Destroy>
using Handle = std::unique_ptr<T, Deleter<Destroy>>;

inline void check(tenon_error* error) {
  if (error != nullptr) {
    const Handle<tenon_error, tenon_error_destroy> owner(error);
    throw Error(tenon_error_status(error), tenon_error_message(error));
  }
}

inline std::string take_json(tenon_report* report) {
  const Handle<tenon_report, tenon_report_destroy> owner(report);
  return tenon_report_json(report);
}

inline const tenon_tensor& present(const tenon_tensor* tensor, const char* missing) {
  if (tensor == nullptr) {
    throw Error(TENON_INVALID, missing);
  }
  return *tensor;
}

}  // namespace detail

/// A tensor that borrows its name, shape and elements.
struct TensorView : tenon_tensor {
  TensorView(const tenon_tensor& tensor) : tenon_tensor(tensor) {}

  TensorView(DType type, std::span<const int64_t> extents, const void* elements,
             const char* input_name = nullptr)
      : tenon_tensor{input_name, elements, extents.data(), static_cast<int32_t>(extents.size()),
                     static_cast<tenon_dtype>(type)} {}

  template <typename T>
  TensorView(const T* elements, std::span<const int64_t> extents, const char* input_name = nullptr)
      : TensorView(dtype_of<T>(), extents, elements, input_name) {}

  DType type() const { return DType{dtype}; }

  /// Empty where the rank is open.
  std::span<const int64_t> extents() const {
    return {shape, rank < 0 ? 0 : static_cast<size_t>(rank)};
  }

  /// The number of elements of a tensor whose extents are all known.
  size_t count() const {
    size_t result = 1;
    for (const int64_t extent : extents()) {
      result *= static_cast<size_t>(extent);
    }
    return result;
  }

  size_t bytes() const { return count() * size_of(type()); }

  template <typename T>
  std::span<const T> elements() const {
    if (type() != dtype_of<T>()) {
      throw Error(TENON_INVALID, "the tensor holds " + std::string(name_of(type())) + ", not " +
                                     std::string(name_of(dtype_of<T>())));
    }
    return {static_cast<const T*>(data), count()};
  }
};
static_assert(sizeof(TensorView) == sizeof(tenon_tensor), "arrays of views are passed to C");

class Options {
 public:
  Options() {
    tenon_options* options = nullptr;
    detail::check(tenon_options_create(&options));
    handle_.reset(options);
  }

  Options& set(const std::string& key, const std::string& value) {
    detail::check(tenon_options_set(get(), key.c_str(), value.c_str()));
    return *this;
  }

  Options& add_plugin(tenon_plugin_entry_function entry) {
    detail::check(tenon_options_add_plugin(get(), entry));
    return *this;
  }

  Options& add_plugin_library(const std::string& library) {
    detail::check(tenon_options_add_plugin_library(get(), library.c_str()));
    return *this;
  }

  Options& set_log(uint32_t min_level, void (*sink)(void*, uint32_t, const char*) = nullptr,
                   void* context = nullptr) {
    tenon_options_set_log(get(), min_level, sink, context);
    return *this;
  }

  Options& set_progress(void (*watcher)(void*, const char*, uint64_t, uint64_t),
                        void* context = nullptr) {
    tenon_options_set_progress(get(), watcher, context);
    return *this;
  }

  tenon_options* get() const { return handle_.get(); }

 private:
  detail::Handle<tenon_options, tenon_options_destroy> handle_;
};

/// The JSON of tenon_list_plugins.
inline std::string list_plugins(const Options& options = {}, const char* name = nullptr,
                                bool open = true) {
  tenon_report* report = nullptr;
  detail::check(tenon_list_plugins(options.get(), name, open ? 1 : 0, &report));
  return detail::take_json(report);
}

class Model {
 public:
  explicit Model(const std::string& path, const Options& options = {}) {
    tenon_model* model = nullptr;
    detail::check(tenon_model_load_file(path.c_str(), options.get(), &model));
    handle_.reset(model);
  }

  explicit Model(std::span<const std::byte> bytes, const Options& options = {},
                 const char* folder = nullptr) {
    tenon_model* model = nullptr;
    detail::check(
        tenon_model_load_memory(bytes.data(), bytes.size(), folder, options.get(), &model));
    handle_.reset(model);
  }

  size_t input_count() const { return tenon_model_input_count(get()); }
  size_t output_count() const { return tenon_model_output_count(get()); }

  TensorView input(size_t index) const {
    return detail::present(tenon_model_input(get(), index), "the model has no such input");
  }

  TensorView output(size_t index) const {
    return detail::present(tenon_model_output(get(), index), "the model has no such output");
  }

  /// Writes a .tenon file, and returns the JSON of tenon_model_save.
  std::string save(const std::string& path, std::span<const TensorView> sizes = {},
                   const char* target = nullptr) const {
    tenon_report* report = nullptr;
    detail::check(
        tenon_model_save(get(), path.c_str(), sizes.data(), sizes.size(), target, &report));
    return detail::take_json(report);
  }

  const tenon_model* get() const { return handle_.get(); }

 private:
  detail::Handle<tenon_model, tenon_model_destroy> handle_;
};

class Session {
 public:
  explicit Session(const Model& model) {
    tenon_session* session = nullptr;
    detail::check(tenon_session_create(model.get(), &session));
    handle_.reset(session);
  }

  void run(std::span<const TensorView> inputs) {
    detail::check(tenon_session_run(get(), inputs.data(), inputs.size()));
  }

  void run(const TensorView& input) { run({&input, 1}); }

  /// Runs, and returns the JSON of tenon_session_trace.
  std::string trace(std::span<const TensorView> inputs) {
    tenon_report* report = nullptr;
    detail::check(tenon_session_trace(get(), inputs.data(), inputs.size(), &report));
    return detail::take_json(report);
  }

  /// Valid until the next run.
  TensorView output(size_t index) const {
    return detail::present(tenon_session_output(get(), index), "no run has produced this output");
  }

  void cancel() { tenon_session_cancel(get()); }

  tenon_session* get() const { return handle_.get(); }

 private:
  detail::Handle<tenon_session, tenon_session_destroy> handle_;
};

}  // namespace tenon
