// Optimal placement is NP-hard. Placing greedily in a few orders and keeping the best usually meets
// the lower bound, which is the most that is live at one step.
#include "memory/planner.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "graph/errors.hpp"
#include "memory/buffer.hpp"

namespace tenon::core {
namespace {

using Blocks = std::span<const tenon_lifetime>;
using Range = std::pair<uint64_t, uint64_t>;

// Placed blocks are indexed by spans of this many steps, which keeps long graphs near linear.
constexpr uint32_t kStepsPerBucket = 32;
constexpr uint64_t kMaxBytes = uint64_t{1} << 60;

uint64_t largest_live_set(Blocks blocks, uint32_t last_step) {
  std::vector<uint64_t> changes(size_t{last_step} + 2);
  for (const tenon_lifetime& block : blocks) {
    changes[block.first] += block.bytes;
    changes[size_t{block.last} + 1] -= block.bytes;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

/// The start of the smallest gap between `taken` that holds `bytes`, or else their end.
uint64_t best_gap(std::vector<Range>& taken, uint64_t bytes) {
  std::ranges::sort(taken);
  uint64_t end = 0;
  Range best{UINT64_MAX, 0};
  for (const auto& [begin, next_end] : taken) {
    if (begin >= end + bytes) {
      best = std::min(best, {begin - end, end});
    }
    end = std::max(end, next_end);
  }
  return best.first == UINT64_MAX ? end : best.second;
}

MemoryPlan place(Blocks blocks, std::span<const size_t> order, uint32_t last_step) {
  MemoryPlan plan{std::vector<uint64_t>(blocks.size()), 0};
  std::vector<std::vector<size_t>> buckets(last_step / kStepsPerBucket + 1);
  std::vector<Range> taken;
  for (const size_t index : order) {
    const tenon_lifetime& block = blocks[index];
    const uint32_t first_bucket = block.first / kStepsPerBucket;
    taken.clear();
    for (uint32_t bucket = first_bucket; bucket <= block.last / kStepsPerBucket; ++bucket) {
      for (const size_t other : buckets[bucket]) {
        const tenon_lifetime& placed = blocks[other];
        const bool is_new = bucket == first_bucket || placed.first / kStepsPerBucket == bucket;
        if (is_new && placed.first <= block.last && block.first <= placed.last) {
          taken.emplace_back(plan.offsets[other], plan.offsets[other] + placed.bytes);
        }
      }
      buckets[bucket].push_back(index);
    }
    plan.offsets[index] = best_gap(taken, block.bytes);
    plan.bytes = std::max(plan.bytes, plan.offsets[index] + block.bytes);
  }
  return plan;
}

double by_size(const tenon_lifetime& block) {
  return -static_cast<double>(block.bytes);
}

double by_area(const tenon_lifetime& block) {
  return by_size(block) * (block.last - block.first + 1.0);
}

double by_start(const tenon_lifetime& block) {
  return block.first;
}

}  // namespace

MemoryPlan plan_memory(Blocks requested) {
  std::vector<tenon_lifetime> blocks(requested.begin(), requested.end());
  uint32_t last_step = 0;
  uint64_t sum = 0;
  for (tenon_lifetime& block : blocks) {
    if (block.first > block.last) {
      throw invalid("a block's lifetime ends before it begins");
    }
    if (block.bytes > kMaxBytes - sum) {
      throw Error(TENON_OUT_OF_MEMORY, "the tensors are larger than any memory");
    }
    sum += block.bytes;
    block.bytes = round_up(block.bytes, TENON_ALIGNMENT);
    last_step = std::max(last_step, block.last);
  }
  const uint64_t lower_bound = largest_live_set(blocks, last_step);

  MemoryPlan best{{}, UINT64_MAX};
  std::vector<size_t> order(blocks.size());
  for (const auto priority : std::array{by_size, by_area, by_start}) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) { return std::pair(priority(blocks[i]), i); });
    MemoryPlan plan = place(blocks, order, last_step);
    if (plan.bytes < best.bytes) {
      best = std::move(plan);
    }
    if (best.bytes <= lower_bound) {
      break;
    }
  }
  return best;
}

}  // namespace tenon::core
