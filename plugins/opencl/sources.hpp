// The kernels' text, which the build embeds.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tenon::opencl {

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

std::span<const SourceFile> source_files();

/// A file's text with its #include lines replaced, each file once.
std::string expand_source(std::string_view name);

}  // namespace tenon::opencl
