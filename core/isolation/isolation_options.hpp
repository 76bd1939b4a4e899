#pragma once

#include <string>

namespace tenon::core {

struct IsolationOptions {
  bool is_enabled = false;    ///< For every listed plugin.
  bool is_on_request = true;  ///< For those that have TENON_WANTS_ISOLATION.
  std::string helper;    ///< The helper program. Empty for the one that is installed with libtenon.
  double timeout_s = 0;  ///< For one call into a plugin. 0 for the default.
};

}  // namespace tenon::core
