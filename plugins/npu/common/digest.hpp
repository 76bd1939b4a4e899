#pragma once

#include <string>
#include <string_view>

#include <tenon/sdk/graph.hpp>

namespace tenon::npu {

/// A hash of 128 bits, in hexadecimal.
std::string digest(std::string_view bytes);

/// Names a node by all that a compiler sees of it, so that it is known again in another graph.
std::string digest(const sdk::Node& node);

}  // namespace tenon::npu
