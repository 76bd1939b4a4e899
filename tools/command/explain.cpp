#include <fmt/core.h>

#include "tools/command/commands.hpp"
#include "tools/command/job.hpp"
#include "tools/command/placement_listing.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {

Outcome explain_command(const Settings& settings) {
  Job job(settings, MissingInputs::Generate);
  const Trace trace = job.trace();
  const PlacementListing listing = list_placement(trace);

  std::string text = job.inputs_text();
  text += trace.steps.empty() ? "" : listing.steps.text() + listing.refusals + "\n";
  text += decisions_text(trace) + trace.placement_text() + trace.devices_text() + trace.int8_text();
  text += fmt::format("Memory: an arena of {} for {}, and {} of packed weights.\n",
                      bytes_text(trace.report["arena_bytes"].number()),
                      counted(trace.report["partitions"].count(), "partition"),
                      bytes_text(trace.report["packed_bytes"].number()));
  text += trace.warnings_text();
  return {text, trace.report.with({{"inputs", job.inputs_json()}, {"int8", trace.int8_json()}})};
}

}  // namespace tenon::tools
