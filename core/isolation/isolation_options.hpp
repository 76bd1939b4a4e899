#pragma once

#include <string>

namespace tenon::core {

struct IsolationOptions {
  bool is_enabled = false;
  std::string helper;    ///< The helper program. Empty for the one that is installed with libtenon.
  double timeout_s = 0;  ///< For one call into a plugin. 0 for the default.
};

}  // namespace tenon::core
