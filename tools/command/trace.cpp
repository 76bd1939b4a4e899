#include "tools/command/trace.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "tools/command/text.hpp"
#include "tools/tensors/tensor.hpp"

namespace tenon::tools {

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
      backends.push_back({name, backend["device"].text(), backend["requested"].is_true(), count});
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
  return fmt::format("Ran {}, with {}.\n", join(uses, " and "),
                     counted(report["threads"].count(), "thread"));
}

Json Trace::add_placement(const Json& object) const {
  std::vector<Json> uses;
  uses.reserve(backends.size());
  for (const BackendUse& backend : backends) {
    uses.push_back(Json::object({{"name", backend.name},
                                 {"device", backend.device},
                                 {"requested", backend.requested},
                                 {"steps", backend.steps}}));
  }
  return object.with(
      {{"backends", uses}, {"threads", report["threads"]}, {"warnings", report["warnings"]}});
}

std::string Trace::devices_text() const {
  std::string text;
  for (const BackendUse& backend : backends) {
    text += fmt::format("  {}: {}\n", backend.name, backend.device);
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
