// The socket between an app and its helper. Mailboxes go one way. The other way go notices, which
// any thread may send at any time, and which outlast a crash.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tenon::core {

/// Renumbers a descriptor that took the place of a closed standard stream, to which the app may yet
/// write. Negative if that fails.
int avoid_standard_streams(int descriptor);

/// Returns false, with errno set, if it could not be sent.
bool send_descriptor(int socket, int descriptor);

/// Negative once the app has closed its end.
int receive_descriptor(int socket);

/// A line of the log, or the helper's last words.
struct Notice {
  uint8_t level;
  uint8_t fatal_signal;  ///< 0 for a line of the log.
  std::string_view text;
};

using NoticeBuffer = std::array<char, 64 << 10>;

/// Cuts the text to fit a NoticeBuffer. A signal handler may call it.
void send_notice(int socket, const Notice& notice);

/// Does not wait. The text lies in `buffer`.
std::optional<Notice> receive_notice(int socket, NoticeBuffer& buffer);

}  // namespace tenon::core
