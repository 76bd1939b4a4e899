#include "tools/command/fusion.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

constexpr size_t kNoOwner = SIZE_MAX;

/// For each separate step, the index of the fused step that does its work.
///
/// A name alone does not tell, since one node of the model can become several in different steps.
/// So nodes that both runs have are paired first, by name and operator. What remains was merged by
/// a pass: into a step that lists it as replaced, or into an unpaired node that took its name.
std::vector<size_t> find_owners(const Profile& fused, const Profile& separate) {
  std::multimap<std::pair<std::string, std::string>, size_t> unpaired;
  std::map<std::string, std::set<size_t>> merged_into;
  for (size_t index = 0; index < fused.steps.size(); ++index) {
    const Step& step = fused.steps[index].step;
    for (size_t node = 0; node < step.nodes.size(); ++node) {
      unpaired.emplace(std::pair(step.nodes[node], step.ops[node]), index);
    }
    for (const std::string& name : step.report["replaces"].texts()) {
      merged_into[name].insert(index);
    }
  }

  std::vector<size_t> owners(separate.steps.size(), kNoOwner);
  for (size_t index = 0; index < owners.size(); ++index) {
    const Step& step = separate.steps[index].step;
    const auto key = std::pair(step.name, step.main_operator());
    if (const auto [first, last] = unpaired.equal_range(key); first != last) {
      owners[index] = first->second;
      unpaired.erase(first);
    }
  }

  for (const auto& [node, index] : unpaired) {
    if (node.second != "Reshape") {
      merged_into[node.first].insert(index);
    }
  }
  for (size_t index = 0; index < owners.size(); ++index) {
    const std::set<size_t>& candidates = merged_into[separate.steps[index].step.name];
    if (owners[index] == kNoOwner && candidates.size() == 1) {
      owners[index] = *candidates.begin();
    }
  }
  return owners;
}

std::string kind_of(const Step& step, const std::vector<TimedStep>& parts) {
  if (step.main_operator() == "Attention") {
    return "Attention";
  }
  std::vector<std::string> ops = step.ops;
  std::erase(ops, "Reshape");
  const auto products = std::ranges::count_if(
      parts, [](const TimedStep& part) { return part.step.main_operator() == "MatMul"; });
  const bool is_merged = std::ranges::count(ops, "MatMul") == 1 && products > 1;
  return join(ops, "+") + (is_merged ? " (merged QKV)" : "");
}

Contrast fused_side(const TimedStep& timed) {
  return {timed.step.name, timed.time, {}, 1, 0};
}

Contrast separate_side(const TimedStep& timed) {
  return {timed.step.name, {}, timed.time, 0, 1};
}

std::vector<Contrast> costliest_first(const std::map<std::string, Contrast>& sums) {
  std::vector<Contrast> groups;
  for (const auto& [name, sum] : sums) {
    groups.push_back(sum);
    groups.back().name = name;
  }
  std::ranges::sort(groups, {}, [](const Contrast& group) { return -group.separate.ms; });
  return groups;
}

std::vector<Contrast> sum_by_kind(const std::vector<Fusion>& fusions) {
  std::map<std::string, Contrast> sums;
  for (const Fusion& fusion : fusions) {
    sums[fusion.kind] += fusion.times;
  }
  // Exporters spell attention's scale either way.
  if (sums.contains("MatMul+Div+Add") && sums.contains("MatMul+Mul+Add")) {
    Contrast both = sums.extract("MatMul+Div+Add").mapped();
    both += sums.extract("MatMul+Mul+Add").mapped();
    sums["MatMul+Div+Add or MatMul+Mul+Add"] = both;
  }
  return costliest_first(sums);
}

Contrast sum_of(const char* name, const std::vector<Contrast>& groups) {
  Contrast sum{name, {}, {}};
  for (const Contrast& group : groups) {
    sum += group;
  }
  return sum;
}

}  // namespace

void Contrast::operator+=(const Contrast& other) {
  fused += other.fused;
  separate += other.separate;
  fused_steps += other.fused_steps;
  separate_steps += other.separate_steps;
}

double Contrast::speedup() const {
  return fused.ms > 0 && separate.ms > 0 ? separate.ms / fused.ms : NAN;
}

bool Contrast::is_within_noise() const {
  const double noise = fused.noise_ms() + separate.noise_ms();
  return std::isnan(noise) || std::abs(saved_ms()) <= noise;
}

FusionFindings find_fusions(const Profile& fused, const Profile& separate,
                            const Contrast& whole_model) {
  const std::vector<size_t> owners = find_owners(fused, separate);
  std::map<size_t, std::vector<TimedStep>> parts_of;
  for (size_t index = 0; index < owners.size(); ++index) {
    parts_of[owners[index]].push_back(separate.steps[index]);
  }

  FusionFindings findings;
  std::map<std::string, Contrast> others;
  for (size_t index = 0; index < fused.steps.size(); ++index) {
    const TimedStep& timed = fused.steps[index];
    const std::vector<TimedStep>& parts = parts_of[index];
    Contrast times = fused_side(timed);
    for (const TimedStep& part : parts) {
      times += separate_side(part);
    }
    if (parts.size() > 1) {
      findings.fusions.push_back({times, kind_of(timed.step, parts), parts});
    } else {
      others[timed.step.main_operator()] += times;
    }
  }
  for (const TimedStep& timed : parts_of[kNoOwner]) {
    others[timed.step.main_operator()] += separate_side(timed);
  }

  findings.kinds = sum_by_kind(findings.fusions);
  findings.others = costliest_first(others);
  findings.totals = {
      sum_of("fusions", findings.kinds),
      sum_of("other operators", findings.others),
      {"host", fused.host, separate.host},
      {"profiled run", fused.run, separate.run, fused.steps.size(), separate.steps.size()},
      {"whole model", whole_model.fused, whole_model.separate, fused.steps.size(),
       separate.steps.size()}};
  if (fused.has_device_times() || separate.has_device_times()) {
    findings.totals.insert(findings.totals.begin() + 2,
                           {"transfers", fused.transfers, separate.transfers});
    findings.totals.push_back({"waiting", fused.waiting, separate.waiting});
  }
  return findings;
}

}  // namespace tenon::tools
