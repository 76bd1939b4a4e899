// Tells what a file really is, when it is not what it was given as.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenon::core {

/// For what a failed download leaves: the rest of a sentence that begins "the file is ".
std::optional<std::string> describe_placeholder(std::string_view bytes);

/// The same for anything that is recognisably not an ONNX model. `name` may be empty.
std::optional<std::string> describe_foreign_file(std::string_view bytes, std::string_view name);

}  // namespace tenon::core
