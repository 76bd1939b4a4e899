// tenon._native: the C API, for the package's Python code. Names and paths cross as bytes, since
// they need not be UTF-8. Whatever may take long releases the GIL.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <tuple>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "gil.hpp"

namespace tenon::python {
namespace {

using Settings = std::vector<std::pair<nb::bytes, nb::bytes>>;

/// An input's name, its array or DeviceTensor, and whether the array holds bfloat16.
using Feed = std::tuple<nb::bytes, nb::object, bool>;

/// Where an output is wanted.
enum class Place : uint8_t { Nowhere, Host, Device };

nb::object text_of(const char* text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
}

Options make_options(const Settings& settings, uint32_t log_level) {
  Options options;
  options.set_log(log_level);
  for (const auto& [key, value] : settings) {
    options.set(key.c_str(), value.c_str());
  }
  return options;
}

Model load_file(const nb::bytes& path, const Options& options) {
  const std::string name = path.c_str();
  return without_gil([&] { return Model(name, options); });
}

Model load_memory(const nb::bytes& file, const std::optional<nb::bytes>& folder,
                  const Options& options) {
  const std::span bytes(static_cast<const std::byte*>(file.data()), file.size());
  const char* name = folder ? folder->c_str() : nullptr;
  return without_gil([&] { return Model(bytes, options, name); });
}

nb::list describe_ports(const Model& model, bool of_inputs) {
  nb::list ports;
  for (size_t i = 0; i < (of_inputs ? model.input_count() : model.output_count()); ++i) {
    const TensorView port = of_inputs ? model.input(i) : model.output(i);
    const std::string_view type = port.dtype != 0 ? name_of(port.type()) : "";
    ports.append(nb::make_tuple(nb::bytes(port.name), type, shape_of(port)));
  }
  return ports;
}

std::string save(const Model& model, const nb::bytes& path,
                 const std::vector<std::pair<nb::bytes, std::vector<int64_t>>>& sizes) {
  std::vector<TensorView> views;
  views.reserve(sizes.size());
  for (const auto& [name, extents] : sizes) {
    views.emplace_back(DType{}, extents, nullptr, name.c_str());
  }
  const std::string name = path.c_str();
  return without_gil([&] { return model.save(name, views); });
}

DeviceTensor upload(const Model& model, const Array& array, bool is_bfloat16) {
  const TensorView view = view_of(array, is_bfloat16);
  return without_gil([&] { return model.upload(view); });
}

/// The inputs of one run, which borrow from the feeds.
class Inputs {
 public:
  explicit Inputs(const std::vector<Feed>& feeds) {
    arrays_.reserve(feeds.size());  // Views point into them.
    for (const auto& [name, value, is_bfloat16] : feeds) {
      if (nb::isinstance<DeviceTensor>(value)) {
        views_.emplace_back(nb::cast<const DeviceTensor&>(value), name.c_str());
      } else {
        const Array& array = arrays_.emplace_back(nb::cast<Array>(value));
        views_.emplace_back(view_of(array, is_bfloat16, name.c_str()));
      }
    }
  }

  std::span<const InputView> views() const { return views_; }

 private:
  std::vector<Array> arrays_;
  std::vector<InputView> views_;
};

void keep(Session& session, const std::vector<Place>& places) {
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] == Place::Device) {
      session.keep_on_device(i);
    } else {
      session.keep_on_host(i, places[i] == Place::Host);
    }
  }
}

/// An array or a DeviceTensor for each output, or None where it is not wanted.
nb::list run(Session& session, const std::vector<Feed>& feeds, const std::vector<Place>& places) {
  const Inputs inputs(feeds);
  keep(session, places);
  without_gil([&] { session.run(inputs.views()); });

  std::vector<DeviceTensor> tensors;
  tensors.reserve(places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    tensors.push_back(places[i] == Place::Nowhere ? DeviceTensor(nullptr)
                                                  : session.device_output(i));
  }
  nb::list outputs;
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] != Place::Host) {
      outputs.append(places[i] == Place::Device ? nb::cast(tensors[i]) : nb::none());
      continue;
    }
    // Arrays can be written, so outputs that are one value must not share memory.
    const bool is_alone = std::ranges::count(tensors, tensors[i].get(), &DeviceTensor::get) == 1;
    outputs.append(is_alone ? share(tensors[i]) : read(tensors[i]));
  }
  return outputs;
}

std::string trace(Session& session, const std::vector<Feed>& feeds,
                  const std::vector<Place>& places) {
  const Inputs inputs(feeds);
  keep(session, places);
  return without_gil([&] { return session.trace(inputs.views()); });
}

void raise_as_python(const std::exception_ptr& thrown, void* /*payload*/) {
  constexpr std::array kStatuses{"failed",      "unsupported", "invalid",   "out_of_memory",
                                 "device_lost", "stale_blob",  "cancelled", "failed"};
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("tenon._errors").attr("Error");
    const char* status = kStatuses.at(std::min<size_t>(error.status(), TENON_FAILED));
    PyErr_SetObject(type.ptr(), type(text_of(error.what()), status).ptr());
  }
}

void define_device_tensor(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor",
                           "A value that stays with a backend, and never changes.")
      .def_prop_ro("dtype",
                   [](const DeviceTensor& x) { return numpy_type(x.description().type()); })
      .def_prop_ro("shape", [](const DeviceTensor& x) { return shape_of(x.description()); })
      .def_prop_ro("backend", [](const DeviceTensor& x) { return text_of(x.backend()); })
      .def_prop_ro("device", [](const DeviceTensor& x) { return text_of(x.device()); })
      .def_prop_ro("is_on_device", &DeviceTensor::is_on_device)
      .def("__array__",
           [](const DeviceTensor& x, const nb::args&, const nb::kwargs&) { return read(x); })
      .def("numpy", &read, "Copies its elements into a new array.");
}

void define(nb::module_& module) {
  // An interpreter that is ending need not free what a daemon thread still holds.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_as_python);
  define_device_tensor(module);
  nb::enum_<Place>(module, "Place")
      .value("NOWHERE", Place::Nowhere)
      .value("HOST", Place::Host)
      .value("DEVICE", Place::Device);
  // NOLINTNEXTLINE(bugprone-unused-raii): making it is what defines the class.
  nb::class_<Options>(module, "Options");
  nb::class_<Model>(module, "Model")
      .def("ports", &describe_ports)
      .def("save", &save)
      .def("upload", &upload);
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Model&>())
      .def("run", &run)
      .def("trace", &trace)
      .def("cancel", &Session::cancel);
  module.def("version", &tenon_version);
  module.def("make_options", &make_options);
  module.def("load_file", &load_file);
  module.def("load_memory", &load_memory, nb::arg(), nb::arg().none(), nb::arg());
  module.def("list_plugins", [](const Options& options) {
    return without_gil([&] { return list_plugins(options); });
  });
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) {
  tenon::python::define(module);
}
