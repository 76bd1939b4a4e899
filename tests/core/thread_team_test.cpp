#include "schedule/thread_team.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

namespace tenon::core::test {
namespace {

TEST_CASE("a loop visits each index once, and never shares a worker's number") {
  struct Tally {
    std::vector<int> visits;
    std::vector<std::atomic<int>> busy;
    std::atomic<int> clashes{0};
  };
  for (const uint32_t threads : {1U, available_threads()}) {
    ThreadTeam team(threads);
    Tally tally{{}, std::vector<std::atomic<int>>(threads)};
    size_t wrong = 0;
    for (size_t round = 0; round < 20000; ++round) {
      tally.visits.assign(round % 37, 0);
      const auto visit = [](void* context, size_t index, uint32_t worker) {
        auto& shared = *static_cast<Tally*>(context);
        shared.clashes += shared.busy.at(worker)++;
        ++shared.visits[index];
        --shared.busy[worker];
      };
      team.parallel_for(tally.visits.size(), visit, &tally);
      wrong += tally.visits.size() - std::ranges::count(tally.visits, 1);
      if (round % 500 == 0) {
        team.dismiss();
      }
    }
    CHECK(wrong == 0);
    CHECK(tally.clashes == 0);
  }
}

TEST_CASE("workers join in, also after they have been dismissed") {
  if (available_threads() < 2) {
    MESSAGE("skipped: needs two cores");
    return;
  }
  ThreadTeam team(2);
  for (int round = 0; round < 3; ++round) {
    std::atomic<bool> has_helped{false};
    const auto wait_for_help = [](void* context, size_t /*index*/, uint32_t worker) {
      auto& flag = *static_cast<std::atomic<bool>*>(context);
      if (worker != 0) {
        flag = true;
      } else if (!flag) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    };
    team.parallel_for(60000, wait_for_help, &has_helped);
    CHECK(has_helped);
    team.dismiss();
  }
}

}  // namespace
}  // namespace tenon::core::test
