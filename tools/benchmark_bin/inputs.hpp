// The model's inputs, which the flags give by position.
#pragma once

#include <vector>

#include "tools/benchmark_bin/flags.hpp"

namespace tenon::tools::benchmark {

/// --input_shape, as the model takes it. Fails unless each input has a shape of its rank. The
/// extents are the library's to judge, since a Paddle model takes others than it declares.
std::vector<Shape> shapes_for(const Model& model, const Flags& flags);

/// From --input_data_path, or else all ones.
std::vector<Tensor> make_inputs(const Model& model, const Flags& flags);

}  // namespace tenon::tools::benchmark
