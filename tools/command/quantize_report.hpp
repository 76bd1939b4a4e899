#pragma once

#include <cstdint>
#include <string>

#include "tools/command/commands.hpp"
#include "tools/quantize/report.hpp"
#include "tools/quantize/request.hpp"

namespace tenon::tools {

/// A finished run of `tenon quantize`.
struct Quantization {
  quantize::Recipe recipe;
  size_t samples;
  quantize::Report report;
  std::string file;
  uint64_t bytes;
};

Outcome describe(const Quantization& done);

}  // namespace tenon::tools
