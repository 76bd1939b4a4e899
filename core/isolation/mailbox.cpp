#include "isolation/mailbox.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <thread>
#include <utility>

#include <linux/futex.h>
#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "graph/errors.hpp"
#include "isolation/control_socket.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {
namespace {

constexpr size_t kLetterBytes = size_t{2} << 20;
constexpr size_t kLargestPage = size_t{64} << 10;
constexpr std::chrono::milliseconds kLongestYield{1};
constexpr std::chrono::milliseconds kTimeCrowded{30};

Error no_shared_memory() {
  return {errno == ENOMEM ? TENON_OUT_OF_MEMORY : TENON_FAILED,
          fmt::format("cannot share memory with a helper process: {}", std::strerror(errno))};
}

/// Android's C library has no memfd_create before level 30.
int create_memory() {
  const int descriptor = avoid_standard_streams(static_cast<int>(
      syscall(SYS_memfd_create, "tenon-mailbox", MFD_CLOEXEC | MFD_ALLOW_SEALING)));
  if (descriptor < 0) {
    throw no_shared_memory();
  }
  // If the helper could truncate it, the app would die of SIGBUS.
  fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK);
  return descriptor;
}

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

struct alignas(128) Mailbox::Bell {
  std::atomic<uint32_t> posts;  ///< The futex.
  std::atomic<uint32_t> is_reader_asleep;
  std::atomic<uint32_t> bytes;
  std::atomic<uint32_t> has_more;
};

struct Mailbox::Header {
  Bell to_helper;
  Bell to_app;
  std::atomic<bool> is_cancelled;
};

Mailbox::Mailbox() : is_app_(true), memory_(create_memory()), letters_(map(0, kLetterBytes)) {}

Mailbox::Mailbox(int descriptor)
    : is_app_(false), memory_(descriptor), letters_(map(0, kLetterBytes)) {}

void Mailbox::Unmap::operator()(std::byte* data) const {
  munmap(data, bytes);
}

Mailbox::Mapping Mailbox::map(size_t offset, size_t bytes) const {
  if (is_app_ && ftruncate(descriptor(), static_cast<off_t>(offset + bytes)) != 0) {
    throw no_shared_memory();
  }
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(),
                    static_cast<off_t>(offset));
  if (data == MAP_FAILED) {
    throw no_shared_memory();
  }
  return {static_cast<std::byte*>(data), {bytes}};
}

Mailbox::Header& Mailbox::header() const {
  return *reinterpret_cast<Header*>(letters_.get());
}

Mailbox::Bell& Mailbox::incoming() const {
  return is_app_ ? header().to_app : header().to_helper;
}

Mailbox::Bell& Mailbox::outgoing() const {
  return is_app_ ? header().to_helper : header().to_app;
}

std::span<std::byte> Mailbox::paper() const {
  return std::span(letters_.get(), kLetterBytes).subspan(sizeof(Header));
}

std::atomic<bool>& Mailbox::is_cancelled() const {
  return header().is_cancelled;
}

void Mailbox::post(Letter letter) {
  Bell& bell = outgoing();
  bell.bytes.store(letter.bytes, std::memory_order_relaxed);
  bell.has_more.store(letter.has_more ? 1 : 0, std::memory_order_relaxed);
  // Either the reader sees this count before it sleeps, or this side sees that it is asleep.
  bell.posts = ++posts_;
  if (bell.is_reader_asleep != 0) {
    syscall(SYS_futex, &bell.posts, FUTEX_WAKE, 1);
  }
}

void Mailbox::rouse() {
  if (Bell& bell = outgoing(); bell.is_reader_asleep != 0) {
    syscall(SYS_futex, &bell.posts, FUTEX_WAKE, 1);
  }
}

bool Mailbox::has_post() const {
  return incoming().posts != collected_;
}

bool Mailbox::spin(std::chrono::nanoseconds limit) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point now = start; now < start + limit && now >= crowded_until_;) {
    for (int spins = 0; spins < 128; ++spins) {
      if (has_post()) {
        return true;
      }
      relax();
    }
    std::this_thread::yield();  // The other side may be waiting for this very core.
    // On a crowded core, a thread that yields waits out others' turns, but one that is woken does
    // not. So for a while, this one sleeps instead.
    if (const Clock::time_point before = std::exchange(now, Clock::now());
        now - before > kLongestYield) {
      crowded_until_ = now + kTimeCrowded;
    }
  }
  return has_post();
}

bool Mailbox::sleep(std::chrono::milliseconds limit) {
  const timespec timeout{limit.count() / 1000, limit.count() % 1000 * 1'000'000};
  Bell& bell = incoming();
  bell.is_reader_asleep = 1;
  if (!has_post()) {
    syscall(SYS_futex, &bell.posts, FUTEX_WAIT, collected_,
            limit.count() != 0 ? &timeout : nullptr);
  }
  bell.is_reader_asleep = 0;
  return has_post();
}

std::optional<Mailbox::Letter> Mailbox::collect() {
  const Bell& bell = incoming();
  // Posting mends the other side's count, but not this side's, which thus shows a stray write.
  const bool is_next = bell.posts == ++collected_ && outgoing().posts == posts_;
  const Letter letter{bell.bytes, bell.has_more != 0};
  return is_next && letter.bytes <= paper().size() ? std::optional(letter) : std::nullopt;
}

void Mailbox::reserve_operands(size_t bytes) {
  if (const size_t room = operands().size(); bytes > room) {
    // Sizes that grow, as a decoder's do, are likely to do so again.
    const size_t ample = round_up(std::max(bytes, room + room / 2), kLargestPage);
    operands_ = map(kLetterBytes, is_app_ ? ample : bytes);
  }
}

std::span<std::byte> Mailbox::operands() const {
  return {operands_.get(), operands_.get_deleter().bytes};
}

}  // namespace tenon::core
