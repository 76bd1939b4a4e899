#include "region.hpp"

#include <algorithm>
#include <utility>

#include "fault.hpp"
#include "memory/buffer.hpp"
#include "opened.hpp"

namespace tenon::conform::contract {
namespace {

/// An odd multiple, so that an offset in a buffer is aligned no better than is promised.
constexpr size_t kGuardBytes = 17 * TENON_ALIGNMENT;

// They differ, or a copy that goes too far would leave the guard as it was.
constexpr char kReadGuard = '\xFB';
constexpr char kWrittenGuard = '\xFD';

}  // namespace

Region::Region(std::string label, size_t bytes, size_t alignment, Siting siting)
    : label_(std::move(label)), bytes_(bytes), after_(kGuardBytes), device_(siting.device) {
  if (device_ != nullptr) {
    buffer_ = device_->create_buffer(kGuardBytes + bytes + after_);
    return;
  }
  const size_t whole = core::round_up(bytes, alignment);
  const size_t usable = core::round_up(whole + 3 * kGuardBytes, Pages::page_bytes());
  pages_ = std::make_unique<Pages>(usable + Pages::page_bytes());
  pages_->forbid(usable);
  if (siting.is_flush) {
    after_ = whole - bytes;
    host_ = pages_->data() + usable - whole - kGuardBytes;
  } else {
    host_ = pages_->data() + alignment % TENON_ALIGNMENT;
  }
}

tenon_memory Region::memory() const {
  if (device_ != nullptr) {
    return {nullptr, buffer_.get(), kGuardBytes};
  }
  return {host_ + kGuardBytes, nullptr, 0};
}

void Region::write(std::string_view contents, char guard) {
  guard_ = guard;
  std::string image(kGuardBytes, guard);
  image.append(contents).append(after_, guard);
  if (device_ != nullptr) {
    device_->write_buffer(buffer_.get(), 0, image);
  } else {
    std::ranges::copy(image, host_);
  }
}

std::string Region::read() const {
  const size_t length = kGuardBytes + bytes_ + after_;
  return device_ != nullptr ? device_->read_buffer(buffer_.get(), 0, length)
                            : std::string(host_, length);
}

void Region::poison(char byte) {
  write(std::string(bytes_, byte), kWrittenGuard);
}

void Region::seal(std::string_view contents) {
  sealed_ = contents;
  write(contents, kReadGuard);
}

std::string Region::inspect() const {
  const std::string image = read();
  const std::string_view view = image;
  const auto is_changed = [this](char byte) { return byte != guard_; };
  if (const size_t first = view.substr(0, kGuardBytes).find_first_not_of(guard_);
      first != std::string_view::npos) {
    throw fault("underrun", "it wrote {} bytes before the start of {}", kGuardBytes - first,
                label_);
  }
  if (const std::string_view tail = view.substr(kGuardBytes + bytes_);
      std::ranges::any_of(tail, is_changed)) {
    throw fault("overrun", "it wrote up to {} bytes past the end of {}, which has {} bytes",
                tail.find_last_not_of(guard_) + 1, label_, bytes_);
  }
  if (pages_ && pages_->was_touched()) {
    const size_t page = Pages::page_bytes();
    const std::string_view beyond(pages_->data() + pages_->size() - page, page);
    const bool wrote = beyond.find_first_not_of('\0') != std::string_view::npos;
    throw fault(wrote ? "overrun" : "overread",
                "it {} past the end of {}, which has {} bytes and may end where a mapping does",
                wrote ? "wrote" : "read", label_, bytes_);
  }
  const std::string_view contents = view.substr(kGuardBytes, bytes_);
  if (sealed_ && contents != *sealed_) {
    throw fault("changed-input", "it changed byte {} of {}, which it may only read",
                std::ranges::mismatch(contents, *sealed_).in1 - contents.begin(), label_);
  }
  return std::string(contents);
}

}  // namespace tenon::conform::contract
