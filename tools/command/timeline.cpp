#include "tools/command/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tenon::tools {
namespace {

Json event(const char* phase, const std::string& name, size_t track, const Json& arguments) {
  return Json::object(
      {{"ph", phase}, {"name", name}, {"pid", 1}, {"tid", track + 1}, {"args", arguments}});
}

class Layout {
 public:
  /// Finds a track, or adds it.
  size_t track(const std::string& name) {
    std::vector<std::string>& tracks = timeline_.tracks;
    const auto index = static_cast<size_t>(std::ranges::find(tracks, name) - tracks.begin());
    if (index == tracks.size()) {
      tracks.push_back(name);
      ends_.push_back(0);
    }
    return index;
  }

  void add(size_t track, const std::string& name, const Step* step, const Json& times) {
    const double start = std::max(std::round(times["start_ms"].number() * 1e6), ends_[track]);
    const double duration = std::round(times["ms"].number() * 1e6);
    ends_[track] = start + duration;
    timeline_.spans.push_back({name, step, track, start, duration});
  }

  Timeline finish() && { return std::move(timeline_); }

 private:
  Timeline timeline_;
  std::vector<double> ends_;  ///< By track.
};

}  // namespace

Timeline timeline_of(const Trace& trace) {
  Layout layout;
  for (const BackendUse& backend : trace.backends) {
    layout.track(backend.name);
  }
  for (const Step& step : trace.steps) {
    layout.add(layout.track(step.backend), step.name, &step, step.report);
  }
  // A plugin may report its events in any order.
  std::vector<Json> others = trace.report["events"].items();
  std::ranges::sort(others, {}, [](const Json& other) { return other["start_ms"].number(); });
  for (const Json& other : others) {
    const std::string kind = other["kind"].text();
    const char* suffix = kind == "wait" ? " waiting" : " transfers";
    layout.add(layout.track(other["backend"].text() + suffix), kind, nullptr, other);
  }
  return std::move(layout).finish();
}

std::string trace_events(const Trace& trace) {
  const Timeline timeline = timeline_of(trace);
  std::vector<Json> events{event("M", "process_name", 0, Json::object({{"name", "tenon"}}))};
  for (size_t track = 0; track < timeline.tracks.size(); ++track) {
    const Json name = Json::object({{"name", timeline.tracks[track]}});
    events.push_back(event("M", "thread_name", track, name));
  }
  for (const auto& [name, step, track, start_ns, duration_ns] : timeline.spans) {
    events.push_back(event("X", name, track, step != nullptr ? step->report : Json::object({}))
                         .with({{"cat", step != nullptr ? step->main_operator() : name},
                                {"ts", start_ns / 1e3},
                                {"dur", duration_ns / 1e3}}));
  }
  return Json::object({{"traceEvents", events}, {"displayTimeUnit", "ms"}}).dump() + "\n";
}

}  // namespace tenon::tools
