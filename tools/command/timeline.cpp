#include "tools/command/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::tools {
namespace {

Json event(const char* phase, const std::string& name, size_t track, const Json& arguments) {
  return Json::object(
      {{"ph", phase}, {"name", name}, {"pid", 1}, {"tid", track + 1}, {"args", arguments}});
}

}  // namespace

std::vector<Span> timeline_of(const Trace& trace) {
  std::vector<Span> spans;
  std::vector<double> track_ends(trace.backends.size());
  for (const Step& step : trace.steps) {
    const auto backend = std::ranges::find(trace.backends, step.backend, &BackendUse::name);
    const auto track = static_cast<size_t>(backend - trace.backends.begin());
    const double start =
        std::max(std::round(step.report["start_ms"].number() * 1e6), track_ends.at(track));
    const double duration = std::round(step.report["ms"].number() * 1e6);
    track_ends[track] = start + duration;
    spans.push_back({&step, track, start, duration});
  }
  return spans;
}

std::string trace_events(const Trace& trace) {
  std::vector<Json> events{event("M", "process_name", 0, Json::object({{"name", "tenon"}}))};
  for (size_t track = 0; track < trace.backends.size(); ++track) {
    const Json name = Json::object({{"name", trace.backends[track].name}});
    events.push_back(event("M", "thread_name", track, name));
  }
  for (const Span& span : timeline_of(trace)) {
    events.push_back(event("X", span.step->name, span.track, span.step->report)
                         .with({{"cat", span.step->main_operator()},
                                {"ts", span.start_ns / 1e3},
                                {"dur", span.duration_ns / 1e3}}));
  }
  return Json::object({{"traceEvents", events}, {"displayTimeUnit", "ms"}}).dump() + "\n";
}

}  // namespace tenon::tools
