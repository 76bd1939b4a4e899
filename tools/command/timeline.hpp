// One run's steps along time, with a track for each backend.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/command/trace.hpp"

namespace tenon::tools {

struct Span {
  const Step* step;
  size_t track;     ///< An index into Trace::backends.
  double start_ns;  ///< Both are whole numbers, so that a viewer's rounding makes no overlap.
  double duration_ns;
};

/// Spans of one track never overlap: a step that ran many times is one span of its total time, and
/// pushes the next ones back. They point into `trace`.
std::vector<Span> timeline_of(const Trace& trace);

/// In Chrome's trace-event format.
std::string trace_events(const Trace& trace);

}  // namespace tenon::tools
