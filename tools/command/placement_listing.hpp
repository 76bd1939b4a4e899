// Where each step ran and why not elsewhere, as `explain` and the profile's page show it.
#pragma once

#include <string>

#include "tools/command/text.hpp"
#include "tools/command/trace.hpp"

namespace tenon::tools {

struct PlacementListing {
  Table steps;

  /// Each distinct refusal once, under the number that `steps` gives it. Empty if there are none.
  std::string refusals;
};

PlacementListing list_placement(const Trace& trace);

/// What `auto` considered for each stage. Empty for any other backend.
std::string decisions_text(const Trace& trace);

}  // namespace tenon::tools
