#pragma once

#include <functional>
#include <string>

namespace tenon::tools {

struct ChildResult {
  std::string output;
  std::string failure;  ///< Empty, or such as "crashed (Segmentation fault)".
};

/// Calls `work` in a forked copy of this process, which is killed after `timeout_s`. The process
/// must not have started any thread yet.
ChildResult call_in_child(const std::function<std::string()>& work, double timeout_s);

}  // namespace tenon::tools
