#include "tuner.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <tenon/sdk/backend.hpp>

#include "search.hpp"

namespace tenon::gpu {
namespace {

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

/// Names the search of these steps with these settings.
std::string key_of_search(std::span<const Step* const> steps, TuningLevel level, uint32_t budget) {
  std::string key =
      "search " + std::to_string(static_cast<int>(level)) + " " + std::to_string(budget);
  for (const Step* step : steps) {
    key += "; " + step->problem;
  }
  return key;
}

const Candidate* find_containing(const Step& step, const std::string& text) {
  const auto found = std::ranges::find_if(step.candidates, [&](const Candidate& candidate) {
    return candidate.name.find(text) != std::string::npos;
  });
  return !text.empty() && found != step.candidates.end() ? &*found : nullptr;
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
    if (!export_path_.empty() && level_ == TuningLevel::None) {
      host.log(TENON_LOG_WARNING, "there is nothing to export while tune is none; set a level");
    }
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
  const bool applies =
      found != known_.end() &&
      std::ranges::count(step.candidates, found->second.kernel, &Candidate::name) != 0;
  return applies ? &found->second : nullptr;
}

bool Tuner::is_settled(const Step& step) const {
  const TuningResult* result = find(step);
  return step.problem.empty() || find_containing(step, preferred_) != nullptr ||
         (result != nullptr && result->covers(level_, budget_seconds_));
}

double Tuner::seconds_left() const {
  return budget_seconds_ == 0 ? kForever : budget_seconds_ - 1e-3 * static_cast<double>(spent_ms_);
}

void Tuner::learn_from_cache(sdk::Host host, std::string_view text) {
  attempt(host, "a cached tuning result is not used",
          [&] { learn(parse_tuning(text, "the cache")); });
}

/// Each result has an entry of its own in the cache, so models share those of their common layers.
void Tuner::tune(sdk::Host host, Driver& driver, const Program& program, const Step& step,
                 size_t steps_left) {
  const std::string key = "tuning " + step.problem;
  if (const std::optional<std::string_view> cached = host.load_from_cache(key)) {
    learn_from_cache(host, *cached);
  }
  if (is_settled(step) || seconds_left() <= 0) {
    return;
  }
  const TuningResult* earlier = find(step);
  TuningResult result = earlier != nullptr ? *earlier : TuningResult();
  const double start = now_seconds();
  attempt(host, step.problem + " is not tuned", [&] {
    const Search search{level_, result.kernel, seconds_left(),
                        seconds_left() / static_cast<double>(steps_left)};
    const Winner winner = find_fastest(host, driver, program, step, search);
    host.log(TENON_LOG_INFO, "tuned " + step.problem + ": " + winner.kernel +
                                 (winner.is_cut_short ? " (out of time)" : ""));
    result.kernel = winner.kernel;
    result.add_search(level_, winner.is_cut_short ? budget_seconds_ : 0);
    known_[{device_, step.problem}] = result;
    host.store_in_cache(key, format_tuning({{{device_, step.problem}, result}}));
  });
  spent_ms_ += static_cast<uint64_t>(1e3 * (now_seconds() - start));
}

/// The whole search is cached too, with the time that it took. A second start then leaves untuned
/// what the first had no time for, though another model may still tune those layers.
void Tuner::tune_all(sdk::Host host, Driver& driver, const Program& program) {
  std::vector<const Step*> steps;
  for (const Step& step : program.steps) {
    if (!is_settled(step) && std::ranges::count(steps, step.problem, &Step::problem) == 0) {
      steps.push_back(&step);
    }
  }
  if (steps.empty()) {
    return;
  }
  const std::string key = key_of_search(steps, level_, budget_seconds_);
  if (std::optional<std::string_view> cached = host.load_from_cache(key)) {
    const std::string_view took = take_until(*cached, '\n');
    uint64_t ms = 0;
    std::from_chars(took.data(), took.data() + took.size(), ms);
    spent_ms_ += ms;
    learn_from_cache(host, *cached);
    return;
  }
  const bool had_time = seconds_left() > 0;
  const uint64_t spent_before = spent_ms_;
  for (size_t i = 0; i < steps.size(); ++i) {
    host.progress("tuning", i, steps.size());
    tune(host, driver, program, *steps[i], steps.size() - i);
  }
  host.progress("tuning", steps.size(), steps.size());
  if (had_time) {
    host.store_in_cache(
        key, std::to_string(spent_ms_ - spent_before) + "\n" + format_tuning(results_for(program)));
  }
}

void Tuner::settle(sdk::Host host, Driver& driver, Program& program) {
  // An untuned model computes the same bits whatever else has used the cache.
  if (level_ != TuningLevel::None) {
    tune_all(host, driver, program);
  }
  // Building kernels takes seconds unless they are cached, and is not worth reporting if they are.
  const double report_from = now_seconds() + 0.2;
  for (Step& step : program.steps) {
    const Candidate* preferred = find_containing(step, preferred_);
    const TuningResult* tuned = find(step);
    const std::string wanted = preferred != nullptr ? preferred->name
                               : tuned != nullptr   ? tuned->kernel
                                                    : "";
    choose(host, driver, program, step, wanted);
    if (const auto known = known_.find({device_, step.problem});
        preferred == nullptr && known != known_.end() && known->second.kernel != step.kernel) {
      host.log(TENON_LOG_WARNING, "the tuned kernel " + known->second.kernel +
                                      " is not available for " + step.problem);
    }
    if (now_seconds() > report_from) {
      host.progress("building kernels", &step - program.steps.data() + 1, program.steps.size());
    }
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
