// The report. Scripts parse it, so its headings, keys and spacing are Paddle Lite's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tools/benchmark_bin/backend_choice.hpp"
#include "tools/benchmark_bin/measurement.hpp"

namespace tenon::tools::benchmark {

/// `lines` under the heading "NAME Info".
std::string section(std::string_view name, std::string_view lines);

/// All sections after Opt Info.
std::string report(const Flags& flags, const BackendChoice& choice,
                   const std::string& optimized_model, const Measurement& measurement,
                   const std::optional<ValidationSet>& validation);

}  // namespace tenon::tools::benchmark
