#include <algorithm>
#include <cstring>
#include <random>

#include <doctest/doctest.h>

#include <tenon/sdk/versioned.hpp>

#include "memory/buffer.hpp"
#include "memory/planner.hpp"
#include "memory/weight_store.hpp"
#include "tests/core/harness.hpp"

namespace tenon::core::test {
namespace {

TEST_CASE("blocks that are live together never overlap") {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    std::mt19937 engine(seed);
    std::vector<tenon_lifetime> blocks(engine() % 120);
    for (tenon_lifetime& block : blocks) {
      const auto first = static_cast<uint32_t>(engine() % 150);
      block = {engine() % 5000, first,
               first + static_cast<uint32_t>(engine() % 3 * (engine() % 40))};
    }
    const MemoryPlan plan = plan_memory(blocks);
    size_t faults = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const uint64_t end = plan.offsets[i] + blocks[i].bytes;
      faults += plan.offsets[i] % TENON_ALIGNMENT != 0 || end > plan.bytes ? 1 : 0;
      for (size_t j = 0; j < i; ++j) {
        const bool meet = blocks[i].first <= blocks[j].last && blocks[j].first <= blocks[i].last;
        const bool overlap = std::max(plan.offsets[i], plan.offsets[j]) <
                             std::min(end, plan.offsets[j] + blocks[j].bytes);
        faults += meet && overlap ? 1 : 0;
      }
    }
    CAPTURE(seed);
    CHECK(faults == 0);
  }
}

TEST_CASE("a chain of values needs room for two") {
  std::vector<tenon_lifetime> blocks;
  blocks.reserve(20000);
  for (uint32_t step = 0; step < 20000; ++step) {
    blocks.push_back({640, step, step + 1});
  }
  CHECK(plan_memory(blocks).bytes == 1280);
}

TEST_CASE("sizes that no memory holds are an error") {
  const std::vector<tenon_lifetime> blocks(3, {UINT64_MAX / 2, 0, 0});
  CHECK(mentions(failure_of([&] { plan_memory(blocks); }), "larger than any memory"));
  CHECK(mentions(failure_of([] { return Buffer(size_t{1} << 60); }), "cannot allocate"));
}

TEST_CASE("a buffer is aligned and zeroed, and keeps its contents when extended") {
  for (const size_t bytes : {size_t{100}, 3 * kHugePageBytes + 5}) {
    Buffer buffer(bytes);
    CHECK(reinterpret_cast<uintptr_t>(buffer.data()) % TENON_ALIGNMENT == 0);
    CHECK(std::count(buffer.data(), buffer.data() + bytes, std::byte{0}) == bytes);
    buffer.data()[bytes - 1] = std::byte{7};
    buffer.extend(bytes + 1);
    CHECK(buffer.data()[bytes - 1] == std::byte{7});
  }
}

TEST_CASE("a packing is filled once, and again only after its last user has gone") {
  int fills = 0;
  uint64_t id = 1;
  auto packing = make_versioned<tenon_packing>();
  packing.constant_count = 1;
  packing.constant_ids = &id;
  packing.format = "a";
  packing.bytes = 3 << 20;
  packing.context = &fills;
  packing.fill = [](void* context, void* destination) -> tenon_status {
    *static_cast<int*>(destination) = ++*static_cast<int*>(context);
    return TENON_OK;
  };
  WeightStore store;
  const auto stamp = [](const auto& packed) { return *static_cast<int*>(packed->memory.data); };

  auto first = store.find_or_pack(packing, {});
  CHECK(store.find_or_pack(packing, {}) == first);
  packing.format = "b";
  const auto other_format = store.find_or_pack(packing, {});
  id = 2;
  const auto other_constant = store.find_or_pack(packing, {});
  CHECK(stamp(first) == 1);
  CHECK(stamp(other_format) == 2);
  CHECK(stamp(other_constant) == 3);

  first.reset();
  id = 1;
  packing.format = "a";
  CHECK(stamp(store.find_or_pack(packing, {})) == 4);
}

}  // namespace
}  // namespace tenon::core::test
