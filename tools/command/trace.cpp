#include "tools/command/trace.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "tools/command/text.hpp"
#include "tools/tensors/tensor.hpp"

namespace tenon::tools {
namespace {

/// Such as "on cores 4-7 (power mode high)".
std::string power_text(const Json& power) {
  const std::vector<Json> cores = power["cores"].items();
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1].count() == cores[last].count() + 1) {
      ++last;
    }
    ranges.push_back(first == last
                         ? std::to_string(cores[first].count())
                         : fmt::format("{}-{}", cores[first].count(), cores[last].count()));
  }
  return fmt::format("on core{} {} (power mode {})", cores.size() == 1 ? "" : "s",
                     join(ranges, ","), power["mode"].text());
}

}  // namespace

Step::Step(const Json& step)
    : report(step),
      name(step["name"].text()),
      nodes(step["nodes"].texts()),
      ops(step["ops"].texts()),
      backend(step["backend"].text()),
      kernel(step["kernel"].text()) {}

std::string Step::ops_text() const {
  constexpr size_t kMostShown = 6;
  if (ops.size() <= kMostShown) {
    return join(ops, "+");
  }
  return fmt::format("{}+{}+{}+({} more)", ops[0], ops[1], ops[2], ops.size() - 3);
}

std::string Step::kernel_lines() const {
  constexpr size_t kLongestLine = 32;
  std::string text;
  for (const char letter : kernel) {
    text += letter == '+' && kernel.size() > kLongestLine ? "\n +" : std::string(1, letter);
  }
  return text;
}

std::string Step::shape_text() const {
  if (report["nodes"].items().empty()) {
    return "";
  }
  Shape shape;
  for (const Json& extent : report["shape"].items()) {
    shape.push_back(static_cast<int64_t>(extent.number()));
  }
  return tools::shape_text(shape);
}

Trace::Trace(const std::string& json) : report(Json::parse(json)) {
  for (const Json& step : report["steps"].items()) {
    steps.emplace_back(step);
  }
  for (const Json& backend : report["backends"].items()) {
    const std::string name = backend["name"].text();
    const auto count = static_cast<size_t>(std::ranges::count(steps, name, &Step::backend));
    if (count > 0) {
      backends.push_back({name, backend["device"].text(), backend["class"].text(),
                          backend["requested"].is_true(), count});
    }
  }
}

std::string Trace::placement_text() const {
  if (backends.empty()) {
    return "No step had to run.\n";
  }
  std::vector<std::string> uses;
  uses.reserve(backends.size());
  for (const BackendUse& backend : backends) {
    uses.push_back(fmt::format("{} on {}{}", counted(backend.steps, "step"), backend.name,
                               backend.requested ? "" : " (as a fallback)"));
  }
  return fmt::format("Ran {}, with {} {}.\n", join(uses, " and "),
                     counted(report["threads"].count(), "thread"), power_text(report["power"]));
}

std::string Trace::int8_text() const {
  constexpr size_t kMostListed = 8;
  const Json int8 = int8_json();
  const std::vector<Json> kernels = int8["kernels"].items();
  const std::vector<Json> returns = int8["float_returns"].items();
  if (kernels.empty() && returns.empty()) {
    return "";
  }
  const auto percent = [](const Json& share) {
    // Rounded down, so that 100% means all.
    return fmt::format("{:.1f}%", std::floor(share.number() * 1000 + 1e-9) / 10);
  };
  std::string text =
      fmt::format("In int8: {} of {} million multiply-adds.\n", percent(int8["share"]),
                  decimal_text(int8["multiply_adds"].number() / 1e6));
  for (const Json& kernel : kernels) {
    text += fmt::format("  {:>6} {}\n", percent(kernel["share"]), kernel["name"].text());
  }
  text += returns.empty() ? "" : "Returns to float:\n";
  for (size_t i = 0; i < std::min(returns.size(), kMostListed); ++i) {
    const std::vector<Json> places = returns[i]["steps"].items();
    const std::string others =
        places.size() > 1 ? fmt::format(" and {} more", places.size() - 1) : "";
    text += fmt::format("  step {} (\"{}\"){}: {}\n", places[0].count() + 1,
                        steps[places[0].count()].name, others, returns[i]["reason"].text());
  }
  if (returns.size() > kMostListed) {
    text += fmt::format("  and for {}, which --json lists\n",
                        counted(returns.size() - kMostListed, "other reason"));
  }
  return text;
}

Json Trace::int8_json() const {
  std::vector<std::string> reasons;
  std::map<std::string, std::vector<size_t>> places;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const std::string reason = steps[i].report["returns_to_float"].text(); !reason.empty()) {
      if (!places.contains(reason)) {
        reasons.push_back(reason);
      }
      places[reason].push_back(i);
    }
  }
  std::vector<Json> returns;
  returns.reserve(reasons.size());
  for (const std::string& reason : reasons) {
    returns.push_back(Json::object({{"reason", reason}, {"steps", places[reason]}}));
  }
  return report["int8"].with({{"float_returns", returns}});
}

Json Trace::add_placement(const Json& object) const {
  std::vector<Json> uses;
  uses.reserve(backends.size());
  for (const BackendUse& backend : backends) {
    uses.push_back(Json::object({{"name", backend.name},
                                 {"device", backend.device},
                                 {"class", backend.device_class},
                                 {"requested", backend.requested},
                                 {"step_count", backend.steps}}));
  }
  return object.with({{"backends", uses},
                      {"threads", report["threads"]},
                      {"power", report["power"]},
                      {"warnings", report["warnings"]}});
}

double Trace::sum_over_backends(const char* field) const {
  double sum = 0;
  for (const Json& backend : report["backends"].items()) {
    sum += backend[field].number();
  }
  return sum;
}

std::string Trace::devices_text() const {
  std::string text;
  for (const BackendUse& backend : backends) {
    text +=
        fmt::format("  {}: {} (class {})\n", backend.name, backend.device, backend.device_class);
  }
  return text;
}

std::string Trace::warnings_text() const {
  std::string text;
  for (const std::string& warning : report["warnings"].texts()) {
    text += fmt::format("Warning: {}\n", warning);
  }
  return text;
}

}  // namespace tenon::tools
