// `tenon diff` runs plugins in child processes only, so it outlives one that crashes or hangs.
// First each plugin is audited node by node, and then the backends are compared.
#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <memory>
#include <optional>

#include <sys/mman.h>
#include <sys/time.h>

#include "tools/command/backends.hpp"
#include "tools/command/child_process.hpp"
#include "tools/command/console.hpp"
#include "tools/command/diff.hpp"
#include "tools/command/inputs.hpp"
#include "tools/command/option_values.hpp"
#include "tools/conform/contract/audit.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

/// Where a child says what a plugin is doing. It is in memory that the two processes share.
class Whereabouts {
 public:
  static std::shared_ptr<Whereabouts> make() {
    void* memory = mmap(nullptr, sizeof(Whereabouts), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check_started(memory == MAP_FAILED ? -1 : 0);
    return {new (memory) Whereabouts, [](void* self) { munmap(self, sizeof(Whereabouts)); }};
  }

  /// As Audit::announce. The child ends itself if the next call does not come in time.
  void announce(const char* node, double timeout_s) {
    is_in_plugin_ = node != nullptr;
    node_[std::string_view(is_in_plugin_ ? node : "").copy(node_.data(), node_.size() - 1)] = '\0';
    itimerval timer{};
    if (is_in_plugin_) {
      timer.it_value = {static_cast<time_t>(timeout_s),
                        static_cast<suseconds_t>(std::fmod(timeout_s, 1) * 1e6)};
    }
    std::signal(SIGALRM, SIG_DFL);
    setitimer(ITIMER_REAL, &timer, nullptr);
  }

  bool is_in_plugin() const { return is_in_plugin_; }
  std::string node() const { return node_.data(); }

 private:
  bool is_in_plugin_ = false;
  std::array<char, 4000> node_{};
};

Json breach_json(const std::string& backend, const conform::Breach& breach) {
  return Json::object({{"backend", backend},
                       {"node", breach.node.empty() ? Json() : breach.node},
                       {"fault", breach.fault},
                       {"detail", breach.detail}});
}

/// Calls `work` in a child. What it throws becomes the field `error`, and its death in a plugin the
/// field `breach`.
Json supervise(const std::string& backend, double timeout_s,
               const std::function<Json(const std::function<void(const char*)>& announce)>& work) {
  constexpr double kNoLimit = 1e12;
  const std::shared_ptr<Whereabouts> whereabouts = Whereabouts::make();
  const auto in_child = [&]() -> Json {
    try {
      return work([&](const char* node) { whereabouts->announce(node, timeout_s); });
    } catch (const UsageError& error) {
      return Json::object({{"error", error.what()}, {"is_usage", true}});
    } catch (const std::bad_alloc&) {
      return Json::object({{"error", "out of memory"}});
    } catch (const std::exception& error) {
      return Json::object({{"error", error.what()}});
    }
  };
  const ChildResult result = call_in_child(
      [&] {
        const Json answer = in_child();
        whereabouts->announce(nullptr, 0);
        clear_progress();
        return answer.dump();
      },
      kNoLimit);
  if (result.failure.empty()) {
    return Json::parse(result.output);
  }
  if (!whereabouts->is_in_plugin()) {
    return Json::object({{"error", "the process that ran the model " + result.failure}});
  }
  const bool has_hung = result.failure.find(strsignal(SIGALRM)) != std::string::npos;
  const std::string detail =
      has_hung ? fmt::format("it gave no answer in {:g} s; if it is only slow, raise --timeout",
                             timeout_s)
               : "it " + result.failure;
  return Json::object({{"breach", breach_json(backend, {whereabouts->node(),
                                                        has_hung ? "timeout" : "crash", detail})}});
}

/// The usable plugins that --backend stands for. `reference` is the standard, and is left out.
std::vector<std::string> plugins_to_audit(const Settings& settings, const Options& options) {
  std::string list = "," + settings.placement.backend + ",";
  std::erase(list, ' ');
  const auto lists = [&](const std::string& name) {
    return list == ",auto," || list.find("," + name + ",") != std::string::npos;
  };
  std::vector<std::string> names;
  for (const Json& found : find_plugins(options)["plugins"].items()) {
    const std::string name = found["name"].text();
    const bool may_be_listed = name.ends_with("_cpu") ? lists("cpu") : lists("gpu") || lists("npu");
    if (name == "reference" || !(lists(name) || may_be_listed)) {
      continue;
    }
    const Json plugin = probe_plugin(options, found, settings.probe_timeout_s);
    if (plugin["usable"].is_true() && (lists(name) || lists(plugin["class"].text()))) {
      names.push_back(name);
    }
  }
  return names;
}

Json audit_plugin(const Settings& settings, const Options& options, const std::string& plugin) {
  return supervise(plugin, settings.node_timeout_s, [&](const auto& announce) {
    show_progress(fmt::format("Running each node alone on {}...", plugin));
    Placement on_reference{.backend = "reference",
                           .plugin_dirs = settings.placement.plugin_dirs,
                           .params = settings.placement.params};
    Options quiet = library_options(on_reference, 0);
    quiet.set_log(TENON_LOG_ERROR, print_log);
    const std::vector<Input> inputs =
        gather_inputs(Model(settings.model, quiet), settings, MissingInputs::Generate);
    std::vector<tenon_tensor> views(inputs.size());
    std::ranges::transform(inputs, views.begin(),
                           [](const Input& input) { return input.tensor.view(); });
    const std::optional<conform::Breach> breach =
        conform::perform({settings.model, plugin, find_plugins(options)["folders"].texts(),
                          option_values(settings.placement), views, announce});
    return Json::object({{"breach", breach ? breach_json(plugin, *breach) : Json()}});
  });
}

Json compare_in_child(const Settings& settings, double timeout_s) {
  return supervise(settings.placement.backend, timeout_s, [&](const auto& announce) {
    const Outcome outcome =
        compare_backends(settings, [&](bool in_tested) { announce(in_tested ? "" : nullptr); });
    return Json::object(
        {{"text", outcome.text}, {"json", outcome.json}, {"status", outcome.status}});
  });
}

bool has(const Json& report, const char* field) {
  return report[field].dump() != "null";
}

/// A breach outranks a difference, since a stray write may spoil the values of any other node.
Outcome report_breach(const Json& breach, const Json& comparison) {
  const std::string where = has(breach, "node")
                                ? fmt::format("at node \"{}\"", breach["node"].text())
                                : "though at no node that was run alone";
  std::string text = comparison["text"].text();
  if (constexpr std::string_view kAgree = "They agree.\n"; text.ends_with(kAgree)) {
    text.replace(text.size() - kAgree.size(), kAgree.size(), "Their values agree.\n");
  }
  text += fmt::format("{} is at fault {} ({}):\n  {}.\n", breach["backend"].text(), where,
                      breach["fault"].text(), breach["detail"].text());
  const Json json = has(comparison, "json") ? comparison["json"] : Json::object({});
  const Json first = has(breach, "node") ? breach["node"] : json["first_mismatch"];
  return {text, json.with({{"first_mismatch", first}, {"breach", breach}}), kFailure};
}

}  // namespace

Outcome diff_command(const Settings& settings) {
  const Options options = library_options(settings.placement, settings.verbosity);
  const Stopwatch stopwatch;
  Json breach;
  std::vector<std::string> audited;
  std::vector<std::string> gaps;
  for (const std::string& plugin :
       settings.audits ? plugins_to_audit(settings, options) : std::vector<std::string>()) {
    const Json audit = audit_plugin(settings, options, plugin);
    if (has(audit, "error")) {
      gaps.push_back(fmt::format("not every node could be run alone on {}: {}", plugin,
                                 audit["error"].text()));
      continue;
    }
    audited.push_back(plugin);
    if (breach = audit["breach"]; has(audit, "breach")) {
      break;
    }
  }
  if (const std::string fault = breach["fault"].text(); fault == "crash" || fault == "timeout") {
    return report_breach(breach, {});
  }

  // An audit does at least the comparison's work, and so says how long that may take.
  const Json comparison = compare_in_child(
      settings, settings.node_timeout_s + std::floor(stopwatch.elapsed_ms() / 100));
  if (has(breach, "fault") || has(comparison, "breach")) {
    return report_breach(has(breach, "fault") ? breach : comparison["breach"], comparison);
  }
  if (comparison["is_usage"].is_true()) {
    throw UsageError(comparison["error"].text());
  }
  if (has(comparison, "error")) {
    fail("{}", comparison["error"].text());
  }
  std::ranges::for_each(gaps, print_warning);
  return {comparison["text"].text(),
          comparison["json"].with({{"audited", audited}, {"breach", Json()}}),
          static_cast<int>(comparison["status"].number())};
}

}  // namespace tenon::tools
