#include "tools/command/inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "tools/command/text.hpp"
#include "tools/failure.hpp"
#include "tools/files/input_file.hpp"
#include "tools/tensors/generation.hpp"

namespace tenon::tools {
namespace {

/// One of the model's inputs, and what the command line gives for it.
struct Request {
  TensorView declared;
  std::optional<std::string> file;
  std::optional<Shape> shape;

  std::string_view name() const { return declared.name; }
};

using Requests = std::vector<Request>;

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string inputs_text(const Requests& requests) {
  std::vector<std::string> items;
  for (const Request& request : requests) {
    items.push_back(fmt::format("\"{}\" ({})", request.name(), type_and_shape(request.declared)));
  }
  return items.empty() ? "none" : join(items);
}

/// NAME=VALUE as one word for a shell.
std::string assignment_text(std::string_view name, const std::string& value) {
  const bool is_plain = name.find_first_of(" \t\"$&()*;<>?[\\]`{|}!#~") == std::string_view::npos;
  return fmt::format("{0}{1}={2}{0}", is_plain ? "" : "'", name, value);
}

[[noreturn]] void refuse_name(const Requests& requests, std::string_view name) {
  fail("the model has no input \"{}\"; it takes {}", name, inputs_text(requests));
}

/// The input that an argument of -i names, or null. Both names and paths may hold "=", so this
/// prefers a reading whose file exists.
Request* find_named(Requests& requests, const std::string& argument) {
  Request* with_missing_file = nullptr;
  std::optional<std::string> unknown_name;
  for (size_t equals = argument.find('='); equals != std::string::npos;
       equals = argument.find('=', equals + 1)) {
    const std::string name = argument.substr(0, equals);
    const auto request = std::ranges::find(requests, name, &Request::name);
    const bool has_file = exists(argument.substr(equals + 1));
    if (request != requests.end() && has_file) {
      return &*request;
    }
    if (request != requests.end()) {
      with_missing_file = &*request;
    } else if (has_file) {
      unknown_name = name;
    }
  }
  if (exists(argument)) {
    return nullptr;
  }
  if (unknown_name && with_missing_file == nullptr) {
    refuse_name(requests, *unknown_name);
  }
  return with_missing_file;
}

void assign_files(Requests& requests, const std::vector<std::string>& arguments) {
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    Request* request = find_named(requests, argument);
    if (request == nullptr) {
      unnamed.push_back(argument);
    } else if (request->file) {
      fail("-i names the input \"{}\" twice", request->name());
    } else {
      request->file = argument.substr(request->name().size() + 1);
    }
  }
  for (const std::string& file : unnamed) {
    const auto free = std::ranges::find_if(requests, [](const Request& r) { return !r.file; });
    if (free == requests.end()) {
      fail("-i is given {}, but the model takes {}: {}", counted(arguments.size(), "time"),
           counted(requests.size(), "input"), inputs_text(requests));
    }
    free->file = file;
  }
}

/// The extents are the library's to judge: a Paddle model takes others than those that it declares.
bool fits(const Shape& shape, const TensorView& declared) {
  return declared.rank < 0 || declared.extents().size() == shape.size();
}

void assign_shapes(Requests& requests, const std::vector<NamedShape>& shapes) {
  for (const auto& [name, shape] : shapes) {
    if (name.empty() && requests.size() != 1) {
      fail("--shape needs NAME= before the extents, as the model takes {}", inputs_text(requests));
    }
    const auto request =
        name.empty() ? requests.begin() : std::ranges::find(requests, name, &Request::name);
    if (request == requests.end()) {
      refuse_name(requests, name);
    }
    if (request->shape) {
      fail("--shape names the input \"{}\" twice; give one size", request->name());
    }
    if (!fits(shape, request->declared)) {
      fail("--shape makes the input \"{}\" {}, but the model takes {}", request->name(),
           shape_text(shape), shape_text(request->declared.extents()));
    }
    request->shape = shape;
  }
}

/// With -1 for each extent that is open, and empty if the rank is.
std::optional<Shape> wanted_shape(const Request& request) {
  if (request.shape || request.declared.rank < 0) {
    return request.shape;
  }
  return Shape(request.declared.extents().begin(), request.declared.extents().end());
}

/// A plausible size for a batch, a picture or a sequence, to show the option's form.
int64_t example_extent(const Shape& shape, size_t axis) {
  if (shape[axis] >= 0) {
    return shape[axis];
  }
  const bool is_batch = axis == 0 || (axis == 1 && shape[0] > 1);
  if (is_batch || shape.size() != 4) {
    return is_batch ? 1 : 128;
  }
  return axis == 1 && shape[3] != 3 ? 3 : 224;
}

std::string example_extents(const Shape& shape) {
  std::vector<std::string> extents(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    extents[axis] = std::to_string(example_extent(shape, axis));
  }
  return join(extents, ",");
}

void check_complete(const Requests& requests, MissingInputs missing) {
  Requests lacking;
  std::vector<std::string> remedies;
  for (const Request& request : requests) {
    const Shape shape = wanted_shape(request).value_or(Shape(4, -1));
    if (!request.file && missing == MissingInputs::Refuse) {
      lacking.push_back(request);
      remedies.push_back("-i " + assignment_text(request.name(), "FILE"));
    } else if (!request.file && std::ranges::count(shape, -1) > 0) {
      lacking.push_back(request);
      remedies.push_back("--shape " + assignment_text(request.name(), example_extents(shape)));
    }
  }
  if (lacking.empty()) {
    return;
  }
  if (missing == MissingInputs::Refuse) {
    fail("no file is given for {}; add {} (.npy, .pb, PNG or JPEG)", inputs_text(lacking),
         join(remedies, " "));
  }
  fail("the model leaves the size of {} open.\nGive files with -i, or sizes, for example: {}",
       inputs_text(lacking), join(remedies, " "));
}

Input read_input(const Request& request, const PictureOptions& pictures) {
  InputFile read =
      read_input_file(*request.file, request.declared.type(), wanted_shape(request), pictures);
  const std::span<const int64_t> extents = read.tensor.view().extents();
  if (request.shape && !std::ranges::equal(extents, *request.shape)) {
    fail("it is {} but --shape says {}; leave --shape out", shape_text(extents),
         shape_text(*request.shape));
  }
  return {std::string(request.name()), std::move(read.tensor), *request.file, read.notes};
}

Input make_input(const Request& request, uint32_t seed, const PictureOptions& pictures) {
  try {
    if (request.file) {
      return read_input(request, pictures);
    }
    Generated generated =
        generate_input(request.name(), request.declared.type(), *wanted_shape(request), seed);
    return {std::string(request.name()), std::move(generated.tensor), "", {generated.values}};
  } catch (const std::runtime_error& error) {
    if (request.file) {
      fail("cannot use \"{}\" as the input \"{}\": {}", *request.file, request.name(),
           error.what());
    }
    fail("cannot generate the input \"{}\": {}", request.name(), error.what());
  }
}

}  // namespace

std::vector<Input> gather_inputs(const Model& model, const Settings& settings,
                                 MissingInputs missing) {
  std::vector<TensorView> declared;
  declared.reserve(model.input_count());
  for (size_t i = 0; i < model.input_count(); ++i) {
    declared.push_back(model.input(i));
  }
  return gather_inputs(declared, settings, missing);
}

std::vector<Input> gather_inputs(std::span<const TensorView> declared, const Settings& settings,
                                 MissingInputs missing) {
  Requests requests;
  for (const TensorView& input : declared) {
    requests.push_back({input, {}, {}});
  }
  assign_files(requests, settings.inputs);
  assign_shapes(requests, settings.shapes);
  check_complete(requests, missing);

  std::vector<Input> inputs;
  for (const Request& request : requests) {
    inputs.push_back(make_input(request, static_cast<uint32_t>(inputs.size()), settings.pictures));
  }
  return inputs;
}

Json tensor_json(const TensorView& tensor) {
  return Json::object({{"name", tensor.name},
                       {"dtype", std::string(name_of(tensor.type()))},
                       {"shape", Shape(tensor.extents().begin(), tensor.extents().end())}});
}

std::string type_and_shape(const TensorView& tensor) {
  return fmt::format("{} {}", name_of(tensor.type()),
                     tensor.rank < 0 ? "of any shape" : shape_text(tensor.extents()));
}

}  // namespace tenon::tools
