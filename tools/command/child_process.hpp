#pragma once

#include <functional>
#include <string>

#include <sys/types.h>

namespace tenon::tools {

/// Like fork, for a child that dies with this process and leaves no core file. Throws on failure.
pid_t fork_child();

/// Throws if a system call that starting a process needs has returned a negative number.
void check_started(int result);

/// For a status from waitpid, such as "crashed (Segmentation fault)".
std::string crash_text(int status);

struct ChildResult {
  std::string output;
  std::string failure;  ///< Empty, or such as "crashed (Segmentation fault)".
};

/// Calls `work` in a forked copy of this process, which is killed after `timeout_s`. The process
/// must not have started any thread yet.
ChildResult call_in_child(const std::function<std::string()>& work, double timeout_s);

}  // namespace tenon::tools
