// The report of tenon_session_trace, whose fields docs/api.md lists.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/command/json.hpp"

namespace tenon::tools {

struct Step {
  Json report;
  std::string name;
  std::vector<std::string> nodes;
  std::vector<std::string> ops;
  std::string backend;
  std::string kernel;

  explicit Step(const Json& step);

  /// What the step counts under, with all that is fused into it.
  std::string main_operator() const { return ops.empty() ? kernel : ops.front(); }

  /// Such as "Conv+Add+Relu", shortened if there are many.
  std::string ops_text() const;

  /// With each part of a fused kernel on a line of its own.
  std::string kernel_lines() const;
  std::string shape_text() const;
};

/// A backend that ran at least one step.
struct BackendUse {
  std::string name;
  std::string device;
  std::string device_class;
  bool requested = false;
  size_t steps = 0;
};

struct Trace {
  Json report;
  std::vector<Step> steps;
  std::vector<BackendUse> backends;  ///< In order of preference.

  explicit Trace(const std::string& json);

  /// A sentence that says how many steps ran on each backend, and with how many threads.
  std::string placement_text() const;

  /// For a quantized model: what ran in int8, and where and why floats came back. Otherwise empty.
  std::string int8_text() const;

  /// The report's `int8`, with `float_returns`.
  Json int8_json() const;

  /// The sum of a field of the report's `backends`, such as "wait_ms".
  double sum_over_backends(const char* field) const;

  /// A line for each.
  std::string devices_text() const;
  std::string warnings_text() const;

  /// `object` with the fields `backends`, `threads` and `warnings`.
  Json add_placement(const Json& object) const;
};

}  // namespace tenon::tools
