// A classifier's best classes, by name.
#pragma once

#include <span>
#include <string>

#include <tenon/tenon.hpp>

#include "tools/command/commands.hpp"
#include "tools/files/labels.hpp"

namespace tenon::tools {

/// Ranks the first output that has a score for each label, on its last axis longer than 1. Each
/// position on the axes before that is ranked by itself. Fails if no output fits.
Outcome rank_classes(std::span<const TensorView> outputs, const Labels& labels);

}  // namespace tenon::tools
