#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <tenon/plugin.h>
#include <tenon/sdk/error.hpp>

namespace tenon::core {

/// The bytes that one model and all its sessions may hold at once, on the host and on devices.
/// Thread-safe.
class MemoryBudget {
 public:
  /// 0 stands for the machine's memory.
  explicit MemoryBudget(uint64_t limit);

  uint64_t limit() const { return limit_; }
  uint64_t held() const { return held_; }
  uint64_t peak() const { return peak_; }

 private:
  friend class Charge;

  uint64_t limit_;
  std::atomic<uint64_t> held_{0};
  std::atomic<uint64_t> peak_{0};
};

/// Null for memory that no budget counts.
using Budget = std::shared_ptr<MemoryBudget>;

/// Unlike a device's lack of memory, it is no reason to try another backend.
class OverBudget : public Error {
 public:
  explicit OverBudget(const std::string& message) : Error(TENON_OUT_OF_MEMORY, message) {}
};

/// Throws OverBudget if a node's result could never fit. Plugins make tables as long as its axes
/// before anything is charged.
void require_fit(const tenon_graph& graph, const Budget& budget);

/// Bytes that a budget counts for as long as this lives.
class Charge {
 public:
  Charge() = default;

  /// Throws OverBudget.
  Charge(Budget budget, uint64_t bytes);
  Charge(Charge&& other) noexcept { *this = std::move(other); }

  Charge& operator=(Charge&& other) noexcept {
    budget_.swap(other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }

  ~Charge();

 private:
  Budget budget_;
  uint64_t bytes_ = 0;
};

}  // namespace tenon::core
