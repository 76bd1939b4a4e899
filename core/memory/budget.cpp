#include "memory/budget.hpp"

#include <unistd.h>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

uint64_t machine_bytes() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? static_cast<uint64_t>(pages * sysconf(_SC_PAGESIZE)) : UINT64_MAX;
}

}  // namespace

MemoryBudget::MemoryBudget(uint64_t limit) : limit_(limit != 0 ? limit : machine_bytes()) {}

Charge::Charge(Budget budget, uint64_t bytes) : budget_(std::move(budget)), bytes_(bytes) {
  if (!budget_) {
    return;
  }
  uint64_t held = budget_->held_;
  do {
    if (bytes > budget_->limit_ - held) {
      throw OverBudget(
          fmt::format("the model holds {} bytes and needs {} more, but its memory limit is {}; use "
                      "smaller inputs or fewer sessions, or raise memory_limit",
                      held, bytes, budget_->limit_));
    }
  } while (!budget_->held_.compare_exchange_weak(held, held + bytes));

  uint64_t peak = budget_->peak_;
  while (peak < held + bytes && !budget_->peak_.compare_exchange_weak(peak, held + bytes)) {
  }
}

Charge::~Charge() {
  if (budget_) {
    budget_->held_ -= bytes_;
  }
}

}  // namespace tenon::core
