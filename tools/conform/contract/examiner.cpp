#include "conform/examiner.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "checks.hpp"
#include "graph/errors.hpp"

namespace tenon::conform {
namespace {

using namespace contract;

struct Entry {
  Check check;
  void (*perform)(Trial& trial);
  bool works_for_target = false;
};

constexpr auto kEntries = std::to_array<Entry>({
    {{"results",
      "Gives the right values, the same each time, and touches no memory but its outputs and "
      "workspace.",
      false},
     check_results,
     true},
});

constexpr auto kChecks = [] {
  std::array<Check, kEntries.size()> all{};
  std::ranges::transform(kEntries, all.begin(), &Entry::check);
  return all;
}();

}  // namespace

std::span<const Check> checks() {
  return kChecks;
}

struct Examiner::State {
  Setup setup;
  core::Evaluator& reference;
};

Examiner::Examiner(Candidate candidate, core::Evaluator& reference)
    : state_(new State{Setup(std::move(candidate)), reference}) {}

Examiner::~Examiner() = default;

Outcome Examiner::examine(const Check& check, const Case& drawn) {
  const auto* entry =
      std::ranges::find(kEntries, check.name, [](const Entry& each) { return each.check.name; });
  if (entry == kEntries.end()) {
    throw core::invalid("there is no check \"{}\"", check.name);
  }
  try {
    if (!entry->works_for_target && !state_->setup.candidate().target.empty()) {
      throw Declined("programs for an absent chip are not run");
    }
    Trial trial(state_->setup, state_->reference, drawn);
    entry->perform(trial);
  } catch (const Declined& declined) {
    return {Outcome::Result::Declined, "", declined.what()};
  } catch (const Fault& found) {
    // So that one fault does not spoil the cases after it.
    state_->setup.close();
    return {Outcome::Result::Failed, found.word(), found.what()};
  }
  return {};
}

}  // namespace tenon::conform
