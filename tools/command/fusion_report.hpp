// What `tenon profile --fusion` prints.
#pragma once

#include <string>
#include <vector>

#include "tools/command/fusion.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {

/// How to read the tables.
constexpr const char* kFusionLegend =
    "Both sides ran in turn. ± is the median distance from the median, and ~ marks a speed-up\n"
    "within that noise. Steps are counted as fused / separate. The host's time is a profiled\n"
    "run's less its steps and transfers, so it includes profiling and a device's idle time; the\n"
    "whole model was timed without profiling. Any waiting for a device overlaps the rest.\n";

/// Such as "1.08x", or "~1.01x" within the noise.
std::string speedup_text(const Contrast& contrast);

/// Each instance, followed by its parts.
Table instance_table(const std::vector<Fusion>& fusions);
Table contrast_table(const std::vector<Contrast>& groups, const char* heading);

std::string fusion_text(const FusionFindings& findings);

/// `object` with the fields `fusions`, `kinds`, `other_operators` and `totals`.
Json add_fusions(const Json& object, const FusionFindings& findings);

}  // namespace tenon::tools
