#include "isolation/control_socket.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <sys/socket.h>

#include "formats/descriptor.hpp"

namespace tenon::core {
namespace {

constexpr size_t kNoticeHeaderBytes = 2;

/// A packet of one byte, with room for one descriptor.
struct Parcel {
  Parcel() {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

template <typename Call>
ssize_t despite_signals(const Call& call) {
  ssize_t result = 0;
  do {
    result = call();
  } while (result < 0 && errno == EINTR);
  return result;
}

}  // namespace

int avoid_standard_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) {
    return descriptor;
  }
  return fcntl(Descriptor(descriptor).number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool send_descriptor(int socket, int descriptor) {
  Parcel parcel;
  cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return despite_signals(
             [&] { return sendmsg(socket, &parcel.header, MSG_NOSIGNAL | MSG_DONTWAIT); }) > 0;
}

int receive_descriptor(int socket) {
  Parcel parcel;
  int descriptor = -1;
  if (despite_signals([&] { return recvmsg(socket, &parcel.header, MSG_CMSG_CLOEXEC); }) > 0) {
    if (cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header)) {
      std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    }
  }
  return descriptor;
}

void send_notice(int socket, const Notice& notice) {
  std::array<uint8_t, kNoticeHeaderBytes> start{notice.level, notice.fatal_signal};
  const size_t length = std::min(notice.text.size(), sizeof(NoticeBuffer) - start.size());
  std::array<iovec, 2> parts{
      {{start.data(), start.size()}, {const_cast<char*>(notice.text.data()), length}}};
  msghdr header{};
  header.msg_iov = parts.data();
  header.msg_iovlen = parts.size();
  despite_signals([&] { return sendmsg(socket, &header, MSG_NOSIGNAL); });
}

std::optional<Notice> receive_notice(int socket, NoticeBuffer& buffer) {
  const ssize_t bytes = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (bytes < static_cast<ssize_t>(kNoticeHeaderBytes)) {
    return std::nullopt;
  }
  const std::string_view packet(buffer.data(), static_cast<size_t>(bytes));
  return Notice{static_cast<uint8_t>(packet[0]), static_cast<uint8_t>(packet[1]),
                packet.substr(kNoticeHeaderBytes)};
}

}  // namespace tenon::core
