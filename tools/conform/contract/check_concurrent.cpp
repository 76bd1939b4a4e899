#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "checks.hpp"

namespace tenon::conform::contract {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kSessions = 4;
constexpr int kLeastRounds = 4;
constexpr std::chrono::milliseconds kLeastTime{15};

/// A loop's body is run many times, of which the first few will do.
constexpr int kMostRaces = 3;

/// The same elements in other places. Wider integers stay as they are, since they may be indices.
Operands rotate(const tenon_graph& graph, Operands inputs, size_t places) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype{graph.values[graph.inputs[i]]->dtype};
    if (!inputs[i].empty() && (is_float(dtype) || size_of(dtype) < sizeof(int32_t))) {
      const size_t shift = places * size_of(dtype) % inputs[i].size();
      std::ranges::rotate(inputs[i], inputs[i].begin() + static_cast<ptrdiff_t>(shift));
    }
  }
  return inputs;
}

struct Session {
  std::unique_ptr<Launch> launch;
  Operands alone;
};

/// On few cores, threads that only compute take turns too seldom to meet. So these sleep often,
/// inside the host's functions and between runs, and each that wakes interrupts another.
void race(const Program& program, Session& session, Clock::time_point end) {
  for (int round = 0; round < kLeastRounds || Clock::now() < end; ++round) {
    std::this_thread::sleep_for(std::chrono::microseconds(round % 7 * 10));
    const Operands results = session.launch->run({.pauses = round % 2 == 0});
    if (const auto differs = difference(program, session.alone, results)) {
      throw fault("race", "a run gives other bits alone than beside {} others: {}", kSessions - 1,
                  *differs);
    }
  }
}

Operands run_together(const Program& program, const Operands& inputs, const Conditions& usual) {
  // The case's own inputs come last, which shows up a program that remembers its first.
  std::vector<Session> sessions;
  for (size_t places = kSessions; places-- > 0;) {
    Session session{std::make_unique<Launch>(program, program.create_runner(),
                                             rotate(program.partition().graph, inputs, places))};
    const auto run_alone = [&] { session.alone = session.launch->run({}); };
    if (places == 0) {
      run_alone();
    } else if (!succeeds_unless(TENON_INVALID, run_alone)) {
      continue;
    }
    sessions.push_back(std::move(session));
  }
  const Clock::time_point end = Clock::now() + kLeastTime;
  std::vector<std::future<void>> threads;
  threads.reserve(sessions.size());
  for (Session& session : sessions) {
    threads.push_back(std::async(std::launch::async, [&] { race(program, session, end); }));
  }
  Program(program.backend(), program.partition(), usual).create_runner();
  for (std::future<void>& thread : threads) {
    thread.get();
  }
  return sessions.back().alone;
}

}  // namespace

void check_concurrent(Trial& trial) {
  int races = 0;
  Treatment treatment = trial.treatment("in several sessions");
  treatment.run = [&](const Program& program, const Operands& inputs) {
    return races++ < kMostRaces ? run_together(program, inputs, treatment.conditions)
                                : run_twice(program, inputs, treatment.conditions);
  };
  trial.undergo(treatment);
}

}  // namespace tenon::conform::contract
