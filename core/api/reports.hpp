// The JSON reports that docs/api.md describes.
#pragma once

#include <string>

#include "schedule/model.hpp"
#include "schedule/options.hpp"
#include "schedule/saving.hpp"
#include "schedule/trace.hpp"

namespace tenon::core {

std::string report_trace(const Model& model, const Trace& trace);

/// `name` may be null, for all plugins.
std::string report_plugins(const Options& options, const char* name, bool open);

std::string report_saved(const Model& model, const SavedFile& file);

}  // namespace tenon::core
