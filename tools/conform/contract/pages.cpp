#include "pages.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <new>

#include <sys/mman.h>
#include <unistd.h>

#include "memory/buffer.hpp"

namespace tenon::conform::contract {

/// A forbidden range. The signal handler reads these, so they are in a fixed table without a lock.
struct Pages::Wire {
  std::atomic<bool> is_taken{false};
  std::atomic<char*> begin{nullptr};
  std::atomic<size_t> bytes{0};
  std::atomic<bool> was_touched{false};

  static std::array<Wire, 4096> table;
  static inline struct sigaction former{};

  static void on_signal(int signal, siginfo_t* info, void* /*context*/) {
    const bool is_sent = info->si_code <= 0;
    const auto address = reinterpret_cast<uintptr_t>(info->si_addr);
    for (Wire& wire : table) {
      const size_t length = wire.bytes;
      if (!is_sent && address - reinterpret_cast<uintptr_t>(wire.begin.load()) < length) {
        wire.was_touched = true;
        mprotect(wire.begin, length, PROT_READ | PROT_WRITE);
        return;
      }
    }
    // A real crash. The former handler gets one turn only, since it may pass the signal back.
    sigaction(signal, &former, nullptr);
    former = {};
    if (is_sent) {
      raise(signal);
    }
  }

  /// A driver's compiler may replace the handler at any time.
  static void install_handler() {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    struct sigaction ours{};
    ours.sa_sigaction = on_signal;
    ours.sa_flags = SA_SIGINFO;
    struct sigaction replaced{};
    sigaction(SIGSEGV, &ours, &replaced);
    if (replaced.sa_sigaction != on_signal) {
      former = replaced;
    }
  }
};

std::array<Pages::Wire, 4096> Pages::Wire::table;

size_t Pages::page_bytes() {
  return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

Pages::Pages(size_t bytes) : size_(core::round_up(std::max<size_t>(bytes, 1), page_bytes())) {
  void* mapped = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    throw std::bad_alloc();
  }
  data_ = static_cast<char*>(mapped);
}

Pages::~Pages() {
  if (wire_ != nullptr) {
    wire_->bytes = 0;
    wire_->is_taken = false;
  }
  munmap(data_, size_);
}

void Pages::forbid(size_t offset) {
  Wire::install_handler();
  // If the table is full, a touch is an ordinary crash.
  for (Wire& wire : Wire::table) {
    if (!wire.is_taken && !wire.is_taken.exchange(true)) {
      wire.was_touched = false;
      wire.begin = data_ + offset;
      wire.bytes = size_ - offset;
      wire_ = &wire;
      break;
    }
  }
  mprotect(data_ + offset, size_ - offset, PROT_NONE);
}

bool Pages::was_touched() const {
  return wire_ != nullptr && wire_->was_touched;
}

}  // namespace tenon::conform::contract
