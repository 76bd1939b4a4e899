// A profile as one HTML page that loads nothing and runs no script.
#pragma once

#include <optional>
#include <string>

#include "tools/command/fusion.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {

/// Every string is plain text.
struct PageContent {
  std::string model;
  std::string summary;
  Table steps;
  Table operators;
  Table backends;
};

std::string profile_page(const PageContent& content, const Trace& trace,
                         const std::optional<FusionFindings>& findings);

}  // namespace tenon::tools
