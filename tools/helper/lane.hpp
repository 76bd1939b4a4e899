#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "isolation/channel.hpp"
#include "loader/log.hpp"

namespace tenon::helper {

/// Where all threads log to.
struct LogOutlet {
  int socket;
  uint32_t min_level;
  std::atomic<uint64_t> lines{0};
};

/// The helper's end of one mailbox, which one thread serves.
class Lane final : public core::Channel {
 public:
  /// It takes the mailbox's descriptor over.
  Lane(int mailbox, LogOutlet& outlet);

  /// Its progress goes through this lane, and so may be shown only during a request.
  const core::Log& log() const { return log_; }

  /// Spinning is of use only if the app has another core to run on.
  void allow_spinning(bool is_allowed) { may_spin_ = is_allowed; }

  /// Sends the callback that has been written, and waits for its answer.
  void call_back();

  /// Begins the reply to a request. Its results, or else its message, follow.
  void start_reply(tenon_status status = TENON_OK);

 private:
  void wait() override;
  void reject() override;

  LogOutlet& outlet_;
  core::Log log_;
  bool may_spin_ = false;
};

}  // namespace tenon::helper
