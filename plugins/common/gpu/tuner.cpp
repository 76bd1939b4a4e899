#include "tuner.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <limits>
#include <utility>

#include <tenon/sdk/backend.hpp>

#include "contest.hpp"

namespace tenon::gpu {
namespace {

constexpr double kForever = std::numeric_limits<double>::infinity();

TuningLevel parse_level(std::string_view text) {
  if (const std::optional<TuningLevel> level = tuning_level_named(text)) {
    return *level;
  }
  throw Error(TENON_INVALID, "tune is \"" + std::string(text) +
                                 "\", but must be none, rapid, normal or exhaustive");
}

uint32_t parse_seconds(std::string_view text) {
  uint32_t seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw Error(TENON_INVALID, "tune_seconds is \"" + std::string(text) +
                                   "\", but must be a whole number of seconds");
  }
  return seconds;
}

size_t candidates_to_try(TuningLevel level) {
  return level == TuningLevel::Rapid    ? 6
         : level == TuningLevel::Normal ? 24
                                        : std::numeric_limits<size_t>::max();
}

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string cache_key(const Step& step) {
  return "tuning " + step.problem;
}

const Candidate* find_containing(const Step& step, const std::string& text) {
  const auto found = std::ranges::find_if(step.candidates, [&](const Candidate& candidate) {
    return candidate.name.find(text) != std::string::npos;
  });
  return !text.empty() && found != step.candidates.end() ? &*found : nullptr;
}

/// Fails only for what ends all tuning.
template <typename Body>
void attempt(sdk::Host host, const std::string& subject, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.status() == TENON_CANCELLED || error.status() == TENON_DEVICE_LOST) {
      throw;
    }
    host.log(TENON_LOG_WARNING, subject + ": " + error.what());
  }
}

}  // namespace

Tuner::Tuner(sdk::Host host, const sdk::Config& config, std::string device)
    : device_(std::move(device)),
      level_(parse_level(config.setting("tune"))),
      budget_seconds_(parse_seconds(config.setting("tune_seconds"))),
      export_path_(config.setting("export_tuning")),
      preferred_(config.setting("prefer")) {
  if (!export_path_.empty()) {
    check_tuning_destination(export_path_);
  }
  const std::string path(config.setting("import_tuning"));
  if (path.empty()) {
    return;
  }
  // An app may keep one file up to date, which does not exist at its first start.
  const std::optional<TuningTable> imported = read_tuning_file(path);
  if (!imported && path != export_path_) {
    throw Error(TENON_INVALID, "there is no tuning file \"" + path + "\"");
  }
  known_ = imported.value_or(TuningTable());
  std::erase_if(known_, [&](const auto& entry) { return entry.first.first != device_; });
  if (known_.empty() && path != export_path_) {
    host.log(TENON_LOG_WARNING,
             "the tuning file \"" + path + "\" has no results for \"" + device_ + "\"");
  }
}

/// A result from another release may name a kernel that this one lacks.
const TuningResult* Tuner::find(const Step& step) const {
  const auto found = known_.find({device_, step.problem});
  const bool applies = found != known_.end() && std::ranges::count(step.candidates,
                                                                   found->second.kernel,
                                                                   &Candidate::name) != 0;
  return applies ? &found->second : nullptr;
}

bool Tuner::needs_search(sdk::Host host, const Step& step) {
  const auto is_settled = [&] {
    const TuningResult* result = find(step);
    return result != nullptr && result->covers(level_, budget_seconds_);
  };
  if (step.problem.empty() || find_containing(step, preferred_) != nullptr || is_settled()) {
    return false;
  }
  // Without tuning, a lookup would count as a miss at every start.
  if (level_ == TuningLevel::None) {
    return false;
  }
  if (const std::optional<std::string_view> cached = host.load_from_cache(cache_key(step))) {
    attempt(host, "a cached tuning result is not used", [&] {
      for (auto& [key, result] : parse_tuning(*cached, "the cache")) {
        known_[key] = std::move(result);
      }
    });
  }
  return !is_settled();
}

TuningResult Tuner::search(sdk::Host host, Driver& driver, const Program& program, const Step& step,
                           size_t steps_left) {
  const TuningResult* earlier = find(step);
  TuningResult result{earlier != nullptr ? earlier->kernel : step.candidates.front().name, level_};
  const double left = budget_seconds_ == 0 ? kForever : budget_seconds_ - spent_seconds_;
  const double deadline = now_seconds() + left;
  // Building a kernel serves the later steps too, so it does not come out of this one's share.
  double share = left / static_cast<double>(steps_left);

  std::vector<const Candidate*> entrants;
  for (const Candidate& candidate : step.candidates) {
    if (candidate.name == result.kernel) {
      entrants.insert(entrants.begin(), &candidate);
    } else if (entrants.size() < candidates_to_try(level_)) {
      entrants.push_back(&candidate);
    }
  }
  std::optional<Contest> contest;
  double best_us = kForever;
  for (const Candidate* candidate : entrants) {
    if (host.cancelled()) {
      throw Error(TENON_CANCELLED, "tuning was cancelled");
    }
    if (share <= 0 || now_seconds() >= deadline) {
      result.exhausted_budget = budget_seconds_;
      break;
    }
    if (!contest) {
      const Candidate& plainest = step.candidates[step.plainest];
      const std::optional<Recipe> recipe = try_candidate(host, driver, plainest);
      if (!recipe) {
        break;
      }
      contest.emplace(driver.start_trial(host, program.storage), program, step, *recipe);
      result.kernel = plainest.name;
    }
    const std::optional<Recipe> recipe = try_candidate(host, driver, *candidate);
    if (!recipe) {
      continue;
    }
    const double start = now_seconds();
    attempt(host, "the kernel " + candidate->name + " is not used for " + step.problem, [&] {
      const std::optional<double> us = contest->enter(*recipe, candidate->precision, best_us);
      if (!us) {
        throw Error(TENON_FAILED, "its results differ from those of the plainest kernel");
      }
      host.log(TENON_LOG_DEBUG,
               step.problem + ": " + candidate->name + " takes " + std::to_string(*us) + " us");
      // Within the noise, the more promising one stays, as other steps are likely to share it.
      if (*us < 0.98 * best_us) {
        best_us = *us;
        result.kernel = candidate->name;
      }
    });
    share -= now_seconds() - start;
  }
  return result;
}

void Tuner::search_all(sdk::Host host, Driver& driver, const Program& program,
                       const std::vector<const Step*>& steps) {
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = *steps[i];
    host.progress("tuning", i, steps.size());
    const double start = now_seconds();
    attempt(host, step.problem + " is not tuned", [&] {
      const TuningResult result = search(host, driver, program, step, steps.size() - i);
      host.log(TENON_LOG_INFO, "tuned " + step.problem + ": " + result.kernel +
                                   (result.exhausted_budget != 0 ? " (out of time)" : ""));
      known_[{device_, step.problem}] = result;
      host.store_in_cache(cache_key(step), format_tuning({{{device_, step.problem}, result}}));
    });
    spent_seconds_ += now_seconds() - start;
  }
  host.progress("tuning", steps.size(), steps.size());
}

void Tuner::settle(sdk::Host host, Driver& driver, Program& program) {
  std::vector<const Step*> pending;
  for (const Step& step : program.steps) {
    if (std::ranges::count(pending, step.problem, &Step::problem) == 0 && needs_search(host, step)) {
      pending.push_back(&step);
    }
  }
  if (!pending.empty()) {
    search_all(host, driver, program, pending);
  }
  for (Step& step : program.steps) {
    const Candidate* preferred = find_containing(step, preferred_);
    const TuningResult* tuned = find(step);
    const std::string wanted = preferred != nullptr ? preferred->name
                               : tuned != nullptr   ? tuned->kernel
                                                    : "";
    choose(host, driver, program, step, wanted);
  }
  if (!export_path_.empty()) {
    attempt(host, "tuning results are not exported",
            [&] { add_to_tuning_file(export_path_, results_for(program)); });
  }
}

TuningTable Tuner::results_for(const Program& program) const {
  TuningTable results;
  for (const Step& step : program.steps) {
    if (const auto found = known_.find({device_, step.problem}); found != known_.end()) {
      results.insert(*found);
    }
  }
  return results;
}

}  // namespace tenon::gpu
