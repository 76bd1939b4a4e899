// Tenon's API for C++ apps: tenon.h, whose comments apply, with RAII and exceptions.
#pragma once

#if __cplusplus < 202002L
#error "tenon.hpp needs C++20. Compile with -std=c++20, or include the C header, tenon.h."
#endif

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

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

  /// Throws unless its elements are of this type.
  template <typename T>
  void require() const {
    if (type() != dtype_of<T>()) {
      throw Error(TENON_INVALID, "the tensor holds " + std::string(name_of(type())) + ", not " +
                                     std::string(name_of(dtype_of<T>())));
    }
  }

  template <typename T>
  std::span<const T> elements() const {
    require<T>();
    if (data == nullptr && count() != 0) {
      throw Error(TENON_INVALID, "this view has no elements; a kept output's are in device_output");
    }
    return {static_cast<const T*>(data), count()};
  }
};
static_assert(sizeof(TensorView) == sizeof(tenon_tensor), "arrays of views are passed to C");

/// Copies share the elements, which never change.
class DeviceTensor {
 public:
  /// Takes over one reference.
  explicit DeviceTensor(const tenon_device_tensor* tensor) : handle_(tensor) {}

  DeviceTensor(const DeviceTensor& other) : handle_(other.get()) {
    tenon_device_tensor_retain(get());
  }

  DeviceTensor(DeviceTensor&&) noexcept = default;

  DeviceTensor& operator=(DeviceTensor other) noexcept {
    handle_ = std::move(other.handle_);
    return *this;
  }

  /// Its type and shape, with no elements.
  TensorView description() const { return *tenon_device_tensor_describe(get()); }

  /// With its elements, unless they are on a device.
  TensorView view() const {
    TensorView result = description();
    result.data = tenon_device_tensor_data(get());
    return result;
  }

  const char* backend() const { return tenon_device_tensor_backend(get()); }
  const char* device() const { return tenon_device_tensor_device(get()); }
  bool is_on_device() const { return tenon_device_tensor_is_on_device(get()) != 0; }

  void read(std::span<std::byte> destination) const {
    detail::check(tenon_device_tensor_read(get(), destination.data(), destination.size()));
  }

  template <typename T>
  std::vector<T> read() const {
    description().require<T>();
    // A vector<bool> packs its bits, so it cannot be filled in place.
    constexpr bool kIsBool = std::is_same_v<T, bool>;
    std::vector<std::conditional_t<kIsBool, uint8_t, T>> elements(description().count());
    read(std::as_writable_bytes(std::span(elements)));
    if constexpr (kIsBool) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  const tenon_device_tensor* get() const { return handle_.get(); }

 private:
  detail::Handle<const tenon_device_tensor, tenon_device_tensor_release> handle_;
};

/// Borrows an input of either kind.
struct InputView : tenon_input {
  InputView(const TensorView& source) : tenon_input{source, nullptr} {}

  InputView(const DeviceTensor& source, const char* input_name = nullptr)
      : tenon_input{{input_name, nullptr, nullptr, 0, 0}, source.get()} {}
};
static_assert(sizeof(InputView) == sizeof(tenon_input), "arrays of views are passed to C");

/// Destroying it, or assigning to it, waits for its run.
class Future {
 public:
  explicit Future(tenon_future* future) : handle_(future) {}

  bool is_ready() const { return tenon_future_is_ready(get()) != 0; }

  /// Throws if the run failed or was cancelled.
  void wait() const { detail::check(tenon_future_wait(get())); }

  /// Returns whether the run has ended. Only `wait` tells how.
  [[nodiscard]] bool wait_for(double timeout_ms) const {
    return tenon_future_wait_for(get(), timeout_ms) != 0;
  }

  /// From submitting to the run's end, for which it waits.
  double ms() const { return tenon_future_ms(get()); }

  const tenon_future* get() const { return handle_.get(); }

 private:
  detail::Handle<tenon_future, tenon_future_destroy> handle_;
};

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
  std::string save(const std::string& path, std::span<const TensorView> sizes = {}) const {
    tenon_report* report = nullptr;
    detail::check(tenon_model_save(get(), path.c_str(), sizes.data(), sizes.size(), &report));
    return detail::take_json(report);
  }

  /// Copies `source` to the first backend.
  DeviceTensor upload(const TensorView& source) const {
    const tenon_device_tensor* tensor = nullptr;
    detail::check(tenon_model_upload(get(), &source, &tensor));
    return DeviceTensor(tensor);
  }

  const tenon_model* get() const { return handle_.get(); }

 private:
  detail::Handle<tenon_model, tenon_model_destroy> handle_;
};

/// `run`, `submit` and `trace` take the same arguments: one TensorView, DeviceTensor or InputView,
/// any mixture of them in braces, or a contiguous range of either kind of view.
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

  void run(std::span<const InputView> inputs) {
    detail::check(tenon_session_run_inputs(get(), inputs.data(), inputs.size()));
  }

  void run(std::initializer_list<InputView> inputs) { run(std::span(inputs)); }
  void run(const TensorView& input) { run(std::span(&input, 1)); }
  void run(const InputView& input) { run(std::span(&input, 1)); }

  [[nodiscard]] Future submit(std::span<const TensorView> inputs) {
    return submit(std::vector<InputView>(inputs.begin(), inputs.end()));
  }

  [[nodiscard]] Future submit(std::span<const InputView> inputs) {
    tenon_future* future = nullptr;
    detail::check(tenon_session_submit(get(), inputs.data(), inputs.size(), &future));
    return Future(future);
  }

  [[nodiscard]] Future submit(std::initializer_list<InputView> inputs) {
    return submit(std::span(inputs));
  }

  [[nodiscard]] Future submit(const TensorView& input) { return submit(InputView(input)); }
  [[nodiscard]] Future submit(const InputView& input) { return submit(std::span(&input, 1)); }

  /// Runs, and returns the JSON of tenon_session_trace.
  std::string trace(std::span<const TensorView> inputs) {
    return trace(std::vector<InputView>(inputs.begin(), inputs.end()));
  }

  std::string trace(std::span<const InputView> inputs) {
    tenon_report* report = nullptr;
    detail::check(tenon_session_trace(get(), inputs.data(), inputs.size(), &report));
    return detail::take_json(report);
  }

  std::string trace(std::initializer_list<InputView> inputs) { return trace(std::span(inputs)); }
  std::string trace(const TensorView& input) { return trace(std::span(&input, 1)); }
  std::string trace(const InputView& input) { return trace(std::span(&input, 1)); }

  /// Valid until the next run.
  TensorView output(size_t index) const {
    return detail::present(tenon_session_output(get(), index), "no run has produced this output");
  }

  void keep_on_device(size_t output, bool keep = true) {
    detail::check(tenon_session_keep_on_device(get(), output, keep ? 1 : 0));
  }

  void keep_on_host(size_t output, bool keep = true) {
    detail::check(tenon_session_keep_on_host(get(), output, keep ? 1 : 0));
  }

  DeviceTensor device_output(size_t index) const {
    const tenon_device_tensor* tensor = nullptr;
    detail::check(tenon_session_device_output(get(), index, &tensor));
    return DeviceTensor(tensor);
  }

  tenon_traffic traffic() const { return tenon_session_traffic(get()); }

  void cancel() { tenon_session_cancel(get()); }

  tenon_session* get() const { return handle_.get(); }

 private:
  detail::Handle<tenon_session, tenon_session_destroy> handle_;
};

}  // namespace tenon
