// Tells what a file really is, when it is not what it was given as.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenon::core {

/// For what a failed download leaves: the rest of a sentence that begins "the file is ".
std::optional<std::string> describe_placeholder(std::string_view bytes);

/// Whether it begins as Paddle's protobuf does, or has the name of one.
bool is_paddle_program(std::string_view bytes, std::string_view name);

/// Whether it begins as Paddle 3's JSON does.
bool is_paddle_pir(std::string_view bytes);

/// The same as describe_placeholder for anything that is recognisably neither an ONNX nor a Paddle
/// model. `name` may be empty.
std::optional<std::string> describe_foreign_file(std::string_view bytes, std::string_view name);

}  // namespace tenon::core
