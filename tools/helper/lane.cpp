#include "tools/helper/lane.hpp"

#include <cstdlib>

#include "isolation/control_socket.hpp"

namespace tenon::helper {
namespace {

using core::Message;

/// Long enough for an app that runs in a loop to come back without having to wake this thread.
constexpr std::chrono::microseconds kSpin{300};

void send_line(void* context, uint32_t level, const char* message) {
  auto& outlet = *static_cast<LogOutlet*>(context);
  core::send_notice(outlet.socket, {static_cast<uint8_t>(level), 0, message});
  ++outlet.lines;
}

void send_progress(void* context, const char* task, uint64_t done, uint64_t total) {
  auto& lane = *static_cast<Lane*>(context);
  lane.start(Message::Progress);
  lane.put_text(task);
  lane.put(done);
  lane.put(total);
  lane.call_back();
}

}  // namespace

// Progress is always watched, since it tells a long task from a hang.
Lane::Lane(int mailbox, LogOutlet& outlet)
    : Channel(mailbox),
      outlet_(outlet),
      log_({outlet.min_level, send_line, &outlet, send_progress, this}) {}

void Lane::call_back() {
  require(exchange() == Message::Answer);
}

void Lane::start_reply(tenon_status status) {
  start(Message::Done);
  put(outlet_.lines.load());
  put(status);
}

void Lane::wait() {
  while (!mailbox().spin(may_spin_ ? kSpin : std::chrono::microseconds(0)) &&
         !mailbox().sleep({})) {
  }
}

void Lane::reject() {
  log_.write(TENON_LOG_ERROR,
             "a helper process cannot follow the app's request: its memory is damaged or used up");
  std::abort();
}

}  // namespace tenon::helper
