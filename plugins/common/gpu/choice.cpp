#include "choice.hpp"

#include <algorithm>
#include <utility>

namespace tenon::gpu {

std::optional<Recipe> try_candidate(sdk::Host host, Driver& driver, const Candidate& candidate) {
  std::optional<Recipe> fitted;
  attempt(host, "the kernel " + candidate.name + " is not used", [&] {
    Recipe recipe = candidate.make();
    for (Dispatch& dispatch : recipe.dispatches) {
      if (!driver.prepare(host, dispatch)) {
        return;
      }
    }
    fitted = std::move(recipe);
  });
  return fitted;
}

void choose(sdk::Host host, Driver& driver, Program& program, Step& step, std::string_view wanted) {
  std::vector<Candidate> candidates = std::exchange(step.candidates, {});
  if (const auto found = std::ranges::find(candidates, wanted, &Candidate::name);
      found != candidates.end()) {
    std::rotate(candidates.begin(), found, found + 1);
  }
  for (const Candidate& candidate : candidates) {
    if (host.cancelled()) {
      throw Error(TENON_CANCELLED, "compiling was cancelled");
    }
    if (std::optional<Recipe> recipe = try_candidate(host, driver, candidate)) {
      step.kernel = candidate.name;
      step.precision = candidate.precision;
      step.dispatches = std::move(recipe->dispatches);
      if (step.variable_scratch) {
        program.storage[step.variable_scratch.index].bytes = recipe->scratch_bytes;
      }
      return;
    }
  }
  throw Error(TENON_UNSUPPORTED, "the device cannot run the kernel " + candidates.front().name +
                                     ", and there is no other for its step");
}

}  // namespace tenon::gpu
