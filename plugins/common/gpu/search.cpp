#include "search.hpp"

#include <chrono>
#include <cmath>
#include <vector>

#include "contest.hpp"

namespace tenon::gpu {
namespace {

size_t candidates_to_try(TuningLevel level) {
  return level == TuningLevel::Rapid    ? 6
         : level == TuningLevel::Normal ? 24
                                        : std::numeric_limits<size_t>::max();
}

std::vector<const Candidate*> entrants_of(const Step& step, const Search& search) {
  std::vector<const Candidate*> entrants;
  for (const Candidate& candidate : step.candidates) {
    if (candidate.name == search.favorite) {
      entrants.insert(entrants.begin(), &candidate);
    } else if (entrants.size() < candidates_to_try(search.level)) {
      entrants.push_back(&candidate);
    }
  }
  return entrants;
}

}  // namespace

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Winner find_fastest(sdk::Host host, Driver& driver, const Program& program, const Step& step,
                    const Search& search) {
  const double deadline = now_seconds() + search.most_seconds;
  double share = search.share_seconds;
  const Candidate& plainest = step.candidates[step.plainest];
  const std::optional<Recipe> standard = try_candidate(host, driver, plainest);
  if (!standard) {
    throw Error(TENON_FAILED, "the device cannot run " + plainest.name + " to check the others");
  }
  Contest contest(driver.start_trial(host, program.storage), program, step, *standard);

  Winner winner{plainest.name};
  std::optional<Recipe> best;
  double best_us = kForever;
  // A GPU's clock drops while kernels are built, and as it heats. So the leader is timed again
  // beside each candidate, and times are scaled to the clock at which the search began.
  double slowdown = 1;
  for (const Candidate* candidate : entrants_of(step, search)) {
    if (host.cancelled()) {
      throw Error(TENON_CANCELLED, "tuning was cancelled");
    }
    if (best && (share <= 0 || now_seconds() >= deadline)) {
      winner.is_cut_short = true;
      break;
    }
    const std::optional<Recipe> recipe = try_candidate(host, driver, *candidate);
    if (!recipe) {
      continue;
    }
    const double start = now_seconds();
    attempt(host, "the kernel " + candidate->name + " is not used for " + step.problem, [&] {
      std::optional<double> us = contest.enter(*recipe, candidate->precision, best_us * slowdown);
      if (!us) {
        throw Error(TENON_FAILED, "its results differ from those of the plainest kernel");
      }
      if (best && best_us > 0) {
        const double measured = contest.retime(*best, best_us * slowdown) / best_us;
        // A smaller change is noise.
        slowdown = measured > 0 && std::abs(measured / slowdown - 1) > 0.1 ? measured : slowdown;
      }
      *us /= slowdown;
      host.log(TENON_LOG_DEBUG,
               step.problem + ": " + candidate->name + " takes " + std::to_string(*us) + " us");
      // Within the noise, the more promising one stays, as other steps are likely to share it.
      if (*us < 0.98 * best_us) {
        best = recipe;
        best_us = *us;
        winner.kernel = candidate->name;
      }
    });
    share -= now_seconds() - start;
  }
  return winner;
}

}  // namespace tenon::gpu
