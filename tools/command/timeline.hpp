// One run along time: a track for each backend's steps, and for its transfers and its waiting.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/command/trace.hpp"

namespace tenon::tools {

struct Span {
  std::string name;
  const Step* step;  ///< Null for a transfer or a wait.
  size_t track;
  double start_ns;  ///< Both are whole numbers, so that a viewer's rounding makes no overlap.
  double duration_ns;
};

struct Timeline {
  std::vector<std::string> tracks;
  std::vector<Span> spans;
};

/// Spans of one track never overlap: a step that ran many times is one span of its total time, and
/// pushes the next ones back. They point into `trace`.
Timeline timeline_of(const Trace& trace);

/// In Chrome's trace-event format.
std::string trace_events(const Trace& trace);

}  // namespace tenon::tools
