#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "formats/descriptor.hpp"
#include "isolation/control_socket.hpp"
#include "loader/log.hpp"

namespace tenon::core {

/// The helper program: `named`, or else the one beside libtenon's own plugins, or else one in
/// `plugin_folders`. Throws, saying where it looked, if there is none that can be run.
std::string find_helper(const std::string& named, const std::vector<std::string>& plugin_folders);

/// A running helper program. Destroying it kills and reaps the process. Not thread-safe.
class HelperProcess {
 public:
  /// What the helper logs goes to `log`.
  HelperProcess(const std::string& program, Log log);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  pid_t id() const { return id_; }

  /// Has the helper serve this mailbox on a thread of its own.
  void hand_over(int mailbox);

  /// Passes on what the helper has logged.
  void relay_log();

  bool has_ended();

  /// Such as "crashed (signal 11, Segmentation fault)". Only once it has ended.
  std::string describe_end();

 private:
  Log log_;
  std::optional<Descriptor> socket_;
  pid_t parent_;
  pid_t id_ = -1;
  bool is_reaped_ = false;
  std::optional<int> status_;  ///< Unknown if the app ignores SIGCHLD or reaps all its children.
  int announced_signal_ = 0;
  NoticeBuffer buffer_{};
};

}  // namespace tenon::core
