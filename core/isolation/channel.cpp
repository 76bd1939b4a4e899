#include "isolation/channel.hpp"

#include <cstring>

namespace tenon::core {

void Channel::start(Message message) {
  require(is_drained());
  written_ = 0;
  put(message);
}

void Channel::put_bytes(const void* data, size_t bytes) {
  const std::span<std::byte> paper = mailbox_.paper();
  for (size_t done = 0; done < bytes;) {
    if (written_ == paper.size()) {
      mailbox_.post({written_, true});
      collect();
      require(is_drained());
      written_ = 0;
    }
    const size_t count = std::min(bytes - done, paper.size() - written_);
    std::memcpy(paper.data() + written_, static_cast<const std::byte*>(data) + done, count);
    written_ += static_cast<uint32_t>(count);
    done += count;
  }
}

Message Channel::exchange() {
  mailbox_.post({written_, false});
  return receive();
}

Message Channel::receive() {
  collect();
  return get<Message>();
}

void Channel::get_bytes(void* data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    if (read_ == letter_.bytes) {
      require(letter_.has_more);
      mailbox_.post({0, false});  // An empty letter asks for the next.
      collect();
    }
    const size_t count = std::min<size_t>(bytes - done, letter_.bytes - read_);
    std::memcpy(static_cast<std::byte*>(data) + done, mailbox_.paper().data() + read_, count);
    read_ += static_cast<uint32_t>(count);
    done += count;
  }
}

void Channel::collect() {
  wait();
  const std::optional<Mailbox::Letter> letter = mailbox_.collect();
  require(letter.has_value());
  letter_ = *letter;
  read_ = 0;
}

}  // namespace tenon::core
