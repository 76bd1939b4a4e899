#include "conform/examiner.hpp"

#include <algorithm>
#include <array>
#include <cfenv>
#include <limits>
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
    {{"workers",
      "Gives the right values with any number of workers, and the same bits in whatever order "
      "parallel_for goes.",
      false},
     check_workers},
    {{"concurrent",
      "Gives each of several threads that run one program, while another compiles, the bits that "
      "it gets alone.",
      false},
     check_concurrent},
    {{"buffers", "Takes inputs and outputs in device buffers, at any offset that plugin.h allows.",
      false},
     check_buffers},
    {{"submit",
      "Gives the same bits through submit and finish as through run, with two runs in flight.",
      false},
     check_submit},
    {{"reshape",
      "Makes programs for other sizes that are right, and outlive the one that they came from.",
      true},
     check_reshape},
    {{"export",
      "Imports its exported programs into a new backend, with or without its cache and packings.",
      false},
     check_export},
    {{"cache",
      "Is right in a new backend that is given the cache entries and packings of another, or only "
      "some.",
      false},
     check_cache},
    {{"damaged", "Refuses, or is right despite, a blob that is empty, cut short or not its own.",
      false},
     check_damaged},
    {{"allocation",
      "Fails with a status when pack, plan_memory or create_buffer cannot succeed, and works "
      "afterwards.",
      false},
     check_allocation},
    {{"cancel",
      "Returns TENON_CANCELLED or a whole result when it is cancelled, and works afterwards.",
      false},
     check_cancel},
    {{"indices",
      "Fails a run with TENON_INVALID, and stays in bounds, when an index in the data is out of "
      "range.",
      false},
     check_indices},
    {{"future",
      "Declines operators, attributes, choices and types that it cannot know, and works with a "
      "newer host's larger structs.",
      false},
     check_future},
    {{"unload",
      "Can be loaded, opened twice, closed and unloaded again and again, leaving no thread or "
      "descriptor behind.",
      false, true},
     check_unload},
    {{"table", "Has a table, options and devices that keep to plugin.h, and exports one symbol.",
      false, true},
     check_table,
     true},
});

constexpr auto kChecks = [] {
  std::array<Check, kEntries.size()> all{};
  std::ranges::transform(kEntries, all.begin(), &Entry::check);
  return all;
}();

bool has_usual_float_mode() {
  const volatile float least = std::numeric_limits<float>::denorm_min();
  const volatile float twice = least + least;
  return std::fegetround() == FE_TONEAREST && twice != 0;
}

}  // namespace

std::span<const Check> checks() {
  return kChecks;
}

struct Examiner::State {
  Setup setup;
  core::Evaluator& reference;

  Outcome perform(const Check& check, const Case& drawn);
};

Examiner::Examiner(Candidate candidate, core::Evaluator& reference)
    : state_(new State{Setup(std::move(candidate)), reference}) {}

Examiner::~Examiner() = default;

Outcome Examiner::State::perform(const Check& check, const Case& drawn) {
  const auto* entry =
      std::ranges::find(kEntries, check.name, [](const Entry& each) { return each.check.name; });
  if (entry == kEntries.end()) {
    throw core::invalid("there is no check \"{}\"", check.name);
  }
  try {
    if (!entry->works_for_target && !setup.candidate().target.empty()) {
      throw Declined("programs for an absent chip are not run");
    }
    Trial trial(setup, reference, drawn);
    entry->perform(trial);
  } catch (const Declined& declined) {
    return {Outcome::Result::Declined, "", declined.what()};
  } catch (const Fault& found) {
    // So that one fault does not spoil the cases after it.
    setup.close();
    return {Outcome::Result::Failed, found.word(), found.what()};
  }
  return {};
}

Outcome Examiner::examine(const Check& check, const Case& drawn) {
  std::fenv_t float_mode;
  std::fegetenv(&float_mode);
  Outcome outcome = state_->perform(check, drawn);
  // Every plugin is held to these, so any node that it takes will do.
  for (const OperatorDeclaration& declared : kOperators) {
    if (!check.is_about_library || outcome.result != Outcome::Result::Declined) {
      break;
    }
    std::optional<Case> other;
    catch_errors([&] { other = draw_node(state_->reference, declared.op, 0, DType::Float32); },
                 [](const char* /*message*/) {});
    if (other) {
      outcome = state_->perform(check, *other);
    }
  }
  if (!has_usual_float_mode()) {
    std::fesetenv(&float_mode);
    return {Outcome::Result::Failed, "float-mode",
            "it left the calling thread with another rounding mode, or flushing subnormal numbers; "
            "restore the mode before each call returns"};
  }
  return outcome;
}

}  // namespace tenon::conform
