#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "formats/descriptor.hpp"

namespace tenon::core {

/// Memory that one thread of the app shares with one of a helper: a page of letters, which they
/// take turns to write, and room for a run's operands. It has no name, so it ends with them.
class Mailbox {
 public:
  struct Letter {
    uint32_t bytes;
    bool has_more;  ///< The message goes on in the next letter.
  };

  /// The app's side of a new one.
  Mailbox();

  /// The helper's side. It takes the descriptor over.
  explicit Mailbox(int descriptor);

  int descriptor() const { return memory_.number(); }

  /// Where either side writes a letter during its turn.
  std::span<std::byte> paper() const;

  /// Ends this side's turn.
  void post(Letter letter);
  uint32_t posts() const { return posts_; }

  /// Wakes the other side ahead of a letter, so that it is spinning when that comes.
  void rouse();

  /// Each returns whether the other side has posted. `sleep` may return early, and takes 0 for no
  /// limit.
  bool spin(std::chrono::nanoseconds limit);
  bool sleep(std::chrono::milliseconds limit);

  /// The letter that was posted; nothing if the memory has been overwritten.
  std::optional<Letter> collect();

  /// The app sets it, and the helper's plugin reads it.
  std::atomic<bool>& is_cancelled() const;

  /// Makes room for `bytes` of operands. The helper must ask for just what the app has.
  void reserve_operands(size_t bytes);
  std::span<std::byte> operands() const;

 private:
  struct Bell;
  struct Header;

  struct Unmap {
    size_t bytes;
    void operator()(std::byte* data) const;
  };
  using Mapping = std::unique_ptr<std::byte, Unmap>;

  Mapping map(size_t offset, size_t bytes) const;
  Header& header() const;
  Bell& incoming() const;
  Bell& outgoing() const;
  bool has_post() const;

  bool is_app_;
  Descriptor memory_;
  Mapping letters_;
  Mapping operands_{nullptr, {0}};

  // Each side counts for itself, since the shared counts may be overwritten.
  uint32_t posts_ = 0;
  uint32_t collected_ = 0;
  std::chrono::steady_clock::time_point crowded_until_;
};

}  // namespace tenon::core
