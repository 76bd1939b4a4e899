#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "isolation/mailbox.hpp"
#include "isolation/protocol.hpp"

namespace tenon::core {

/// Messages of any length through a mailbox, each way in turn. Reading copies each byte out once
/// and allocates only for bytes that have come, so no length that the other side claims does harm.
class Channel {
 public:
  Channel() = default;
  explicit Channel(int descriptor) : mailbox_(descriptor) {}
  virtual ~Channel() = default;

  Mailbox& mailbox() { return mailbox_; }

  /// Begins a message. The last one received must have been read to its end.
  void start(Message message);

  void put_bytes(const void* data, size_t bytes);

  template <typename T>
  void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    put_bytes(&value, sizeof value);
  }

  template <typename T>
  void put_list(const T* items, size_t count) {
    put(uint64_t{count});
    put_bytes(items, count * sizeof(T));
  }

  void put_text(std::string_view text) { put_list(text.data(), text.size()); }
  void put_text(const char* text) { put_text(std::string_view(text != nullptr ? text : "")); }

  /// Sends the message, and waits for the other side's.
  Message exchange();
  Message receive();

  void get_bytes(void* data, size_t bytes);

  template <typename T>
  T get() {
    if constexpr (std::is_same_v<T, bool>) {
      return get<uint8_t>() != 0;
    } else {
      T value{};
      get_bytes(&value, sizeof value);
      return value;
    }
  }

  template <typename T, typename List = std::vector<T>>
  List get_list() {
    List items;
    for (auto left = get<uint64_t>(); left != 0;) {
      const auto count = static_cast<size_t>(std::min<uint64_t>(left, 1 << 16));
      items.resize(items.size() + count);
      get_bytes(items.data() + items.size() - count, count * sizeof(T));
      left -= count;
    }
    return items;
  }

  std::string get_text() { return get_list<char, std::string>(); }

  /// Whether the last message received has been read to its end.
  bool is_drained() const { return read_ == letter_.bytes && !letter_.has_more; }

  /// For what a sound peer always sends.
  void require(bool is_sound) {
    if (!is_sound) {
      reject();
    }
  }

 private:
  /// Returns once the other side has posted.
  virtual void wait() = 0;

  /// The other side has sent nonsense. It does not return.
  virtual void reject() = 0;

  void collect();

  Mailbox mailbox_;
  Mailbox::Letter letter_{0, false};
  uint32_t read_ = 0;
  uint32_t written_ = 0;
};

}  // namespace tenon::core
