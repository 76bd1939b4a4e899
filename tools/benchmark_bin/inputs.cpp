#include "tools/benchmark_bin/inputs.hpp"

#include <algorithm>
#include <utility>

#include "tools/benchmark_bin/text_values.hpp"
#include "tools/command/console.hpp"
#include "tools/command/text.hpp"
#include "tools/failure.hpp"

namespace tenon::tools::benchmark {
namespace {

std::string inputs_text(const Model& model) {
  std::vector<std::string> items;
  for (size_t i = 0; i < model.input_count(); ++i) {
    const TensorView input = model.input(i);
    items.push_back(fmt::format("\"{}\" ({})", input.name,
                                input.rank < 0 ? "any shape" : shape_text(input.extents())));
  }
  return join(items);
}

/// A model takes one type, so the flag can only agree with it.
void check_types(const Model& model, const std::vector<std::string>& types) {
  if (types.size() > model.input_count()) {
    print_warning(fmt::format("--input_data_type has {}, but the model takes {}",
                              counted(types.size(), "type"),
                              counted(model.input_count(), "input")));
  }
  for (size_t i = 0; i < std::min(types.size(), model.input_count()); ++i) {
    const TensorView input = model.input(i);
    if (!types[i].empty() && types[i] != name_of(input.type())) {
      print_warning(
          fmt::format("--input_data_type says {} for the input \"{}\"; using the model's {}",
                      types[i], input.name, name_of(input.type())));
    }
  }
}

Tensor ones(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  for (size_t i = 0; i < tensor.count(); ++i) {
    tensor.set(i, 1);
  }
  return tensor;
}

}  // namespace

std::vector<Shape> shapes_for(const Model& model, const Flags& flags) {
  std::vector<Shape> shapes = flags.input_shapes;
  if (shapes.size() != model.input_count()) {
    fail("--input_shape has {}, but the model takes {}: {}; give one for each, joined by colons",
         counted(shapes.size(), "shape"), counted(model.input_count(), "input"),
         inputs_text(model));
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    const TensorView input = model.input(i);
    if (input.rank == 0 && shapes[i] == Shape{1}) {
      shapes[i].clear();  // The flag has no good spelling for a scalar.
    }
    if (input.rank >= 0 && input.extents().size() != shapes[i].size()) {
      fail("--input_shape makes the input \"{}\" {}, but the model takes {}", input.name,
           shape_text(shapes[i]), inputs_text(model));
    }
  }
  return shapes;
}

std::vector<Tensor> make_inputs(const Model& model, const Flags& flags) {
  const std::vector<Shape> shapes = shapes_for(model, flags);
  check_types(model, flags.input_data_types);
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const TensorView input = model.input(i);
    if (flags.input_data_paths.empty()) {
      inputs.push_back(ones(input.type(), shapes[i]));
      continue;
    }
    const std::string& path = flags.input_data_paths[i];
    try {
      inputs.push_back(read_values(path, input.type(), shapes[i]));
    } catch (const std::runtime_error& error) {
      fail("cannot use \"{}\" as the input \"{}\": {}", path, input.name, error.what());
    }
  }
  return inputs;
}

}  // namespace tenon::tools::benchmark
