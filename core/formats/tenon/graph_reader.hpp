#pragma once

#include <span>
#include <vector>

#include "formats/source.hpp"
#include "formats/tenon/flat.hpp"

namespace tenon::core::saved {

DType read_dtype(uint32_t code);
Port read_port(const schema::Port& stored);

/// Builds the graphs anew, so that they pass every check that an imported one does, and checks
/// them against the model's ports.
std::vector<Graph> read_graphs(const schema::Model& model, std::span<const Tensor> weights);

}  // namespace tenon::core::saved
