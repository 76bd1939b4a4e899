#include "memory/budget.hpp"

#include <algorithm>
#include <span>

#include <unistd.h>

#include "graph/errors.hpp"
#include "graph/tensor.hpp"

namespace tenon::core {
namespace {

uint64_t machine_bytes() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? static_cast<uint64_t>(pages * sysconf(_SC_PAGESIZE)) : UINT64_MAX;
}

std::string complaint(const MemoryBudget& budget) {
  return fmt::format(
      "the model's memory limit is {}; use smaller inputs or fewer sessions, or raise memory_limit",
      budget.limit());
}

}  // namespace

MemoryBudget::MemoryBudget(uint64_t limit) : limit_(limit != 0 ? limit : machine_bytes()) {}

void require_fit(const tenon_graph& graph, const Budget& budget) {
  if (!budget) {
    return;
  }
  for (const tenon_node* node : std::span(graph.nodes, graph.node_count)) {
    for (const uint32_t output : std::span(node->outputs, node->output_count)) {
      const tenon_value& value = *graph.values[output];
      const std::span extents(value.shape, value.rank);
      int64_t count = element_count(extents);
      for (const int64_t extent : extents) {
        count = std::max(count, extent);  // An empty one has axes too.
      }
      if (static_cast<uint64_t>(count) * size_of(DType{value.dtype}) > budget->limit()) {
        throw OverBudget(fmt::format("\"{}\" gives a tensor of {}, but {}", node->name,
                                     to_string(extents), complaint(*budget)));
      }
    }
  }
}

Charge::Charge(Budget budget, uint64_t bytes) : budget_(std::move(budget)), bytes_(bytes) {
  if (!budget_) {
    return;
  }
  uint64_t held = budget_->held_;
  do {
    if (bytes > budget_->limit_ - held) {
      throw OverBudget(fmt::format("{} bytes are held and {} more are needed, but {}", held, bytes,
                                   complaint(*budget_)));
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
