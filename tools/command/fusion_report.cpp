#include "tools/command/fusion_report.hpp"

#include <cmath>

#include <fmt/core.h>

namespace tenon::tools {
namespace {

std::string ms_text(double ms) {
  return std::isnan(ms) ? "?" : fmt::format("{:.3f}", ms);
}

Table table_with(const char* first, const char* second) {
  return Table({">fused ms", ">±", ">separate ms", ">±", ">saved ms", ">speed-up", first, second});
}

void add_row(Table& table, const Contrast& times, const std::string& detail) {
  table.add({ms_text(times.fused.ms), ms_text(times.fused.noise_ms()), ms_text(times.separate.ms),
             ms_text(times.separate.noise_ms()), ms_text(times.saved_ms()), speedup_text(times),
             detail, times.name});
}

Json contrast_json(const Contrast& times) {
  return Json::object({{"name", times.name},
                       {"fused_ms", times.fused.ms},
                       {"fused_noise_ms", times.fused.noise_ms()},
                       {"separate_ms", times.separate.ms},
                       {"separate_noise_ms", times.separate.noise_ms()},
                       {"saved_ms", times.saved_ms()},
                       {"speedup", times.speedup()},
                       {"within_noise", times.is_within_noise()},
                       {"fused_steps", times.fused_steps},
                       {"separate_steps", times.separate_steps}});
}

Json groups_json(const std::vector<Contrast>& groups) {
  std::vector<Json> items;
  items.reserve(groups.size());
  for (const Contrast& group : groups) {
    items.push_back(contrast_json(group));
  }
  return items;
}

Json instance_json(const Fusion& fusion) {
  std::vector<Json> parts;
  parts.reserve(fusion.parts.size());
  for (const auto& [step, time] : fusion.parts) {
    parts.push_back(Json::object({{"name", step.name},
                                  {"ops", step.ops},
                                  {"backend", step.backend},
                                  {"ms", time.ms},
                                  {"noise_ms", time.noise_ms()}}));
  }
  return contrast_json(fusion.times).with({{"kind", fusion.kind}, {"parts", parts}});
}

}  // namespace

std::string speedup_text(const Contrast& contrast) {
  if (std::isnan(contrast.speedup())) {
    return "-";
  }
  return fmt::format("{}{:.2f}x", contrast.is_within_noise() ? "~" : "", contrast.speedup());
}

Table instance_table(const std::vector<Fusion>& fusions) {
  Table table = table_with("kind and parts", "node");
  for (const Fusion& fusion : fusions) {
    add_row(table, fusion.times, fusion.kind);
    for (const auto& [step, time] : fusion.parts) {
      table.add({"", "", ms_text(time.ms), ms_text(time.noise_ms()), "", "", "  " + step.ops_text(),
                 "  " + step.name});
    }
  }
  return table;
}

Table contrast_table(const std::vector<Contrast>& groups, const char* heading) {
  Table table = table_with(">steps", heading);
  for (const Contrast& group : groups) {
    const bool has_steps = group.fused_steps + group.separate_steps > 0;
    add_row(table, group,
            has_steps ? fmt::format("{} / {}", group.fused_steps, group.separate_steps) : "-");
  }
  return table;
}

std::string fusion_text(const FusionFindings& findings) {
  std::string text = "No step has more than one part, so nothing was fused.\n\n";
  if (!findings.fusions.empty()) {
    text = fmt::format(
        "Each fusion, and its parts run separately:\n{}\n{} in {}:\n{}\n",
        instance_table(findings.fusions).text(), counted(findings.fusions.size(), "fusion"),
        counted(findings.kinds.size(), "kind"), contrast_table(findings.kinds, "kind").text());
  }
  if (!findings.others.empty()) {
    text +=
        fmt::format("Other operators:\n{}\n", contrast_table(findings.others, "operator").text());
  }
  return fmt::format("{}Totals:\n{}\n{}", text, contrast_table(findings.totals, "total of").text(),
                     kFusionLegend);
}

Json add_fusions(const Json& object, const FusionFindings& findings) {
  std::vector<Json> instances;
  instances.reserve(findings.fusions.size());
  for (const Fusion& fusion : findings.fusions) {
    instances.push_back(instance_json(fusion));
  }
  return object.with({{"fusions", instances},
                      {"kinds", groups_json(findings.kinds)},
                      {"other_operators", groups_json(findings.others)},
                      {"totals", groups_json(findings.totals)}});
}

}  // namespace tenon::tools
