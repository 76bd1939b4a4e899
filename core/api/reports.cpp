#include "api/reports.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include <nlohmann/json.hpp>

#include "cache/backend_cache.hpp"
#include "cache/disk_cache.hpp"
#include "formats/tenon/container.hpp"
#include "loader/catalog.hpp"
#include "placement/decision.hpp"

namespace tenon::core {
namespace {

using Json = nlohmann::ordered_json;

/// Names come from models and file systems, and need not be UTF-8.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json describe(const TracedStep& step, const BackendList& backends) {
  Json json;
  json["name"] = step.nodes.empty() ? step.kernel : step.nodes.front();
  json["nodes"] = step.nodes;
  json["ops"] = Json::array();
  for (const Op op : step.ops) {
    json["ops"].push_back(name_of(op));
  }
  json["backend"] = backends[step.backend].name();
  json["kernel"] = step.kernel;
  json["precision"] = step.precision;
  json["declined"] = Json::array();
  for (const Refusal& refusal : step.declined) {
    Json& entry = json["declined"].emplace_back();
    entry["backend"] = backends[refusal.backend].name();
    entry["reason"] = refusal.reason;
  }
  json["returns_to_float"] = step.returns_to_float.empty() ? Json() : Json(step.returns_to_float);
  json["shape"] = step.nodes.empty() ? Json() : Json(step.shape);
  json["replaces"] = step.replaces;
  json["start_ms"] = step.start_ms;
  json["ms"] = step.ms;
  json["calls"] = step.calls;
  json["flops"] = step.flops;
  json["bytes"] = step.bytes;
  return json;
}

Json describe(const TracedSpan& span, const BackendList& backends) {
  Json json;
  json["kind"] = span.kind == TENON_EVENT_WAIT ? "wait" : "transfer";
  json["backend"] = backends[span.backend].name();
  json["start_ms"] = span.start_ms;
  json["ms"] = span.ms;
  return json;
}

Json describe(const ListedBackend& listed, const BackendTimes& times) {
  Json json;
  json["name"] = listed.backend->name();
  json["device"] = listed.backend->device().name;
  json["class"] = class_name(listed.backend->device().device_class);
  json["requested"] = listed.is_requested;
  json["helper_pid"] = listed.backend->is_isolated() ? Json(listed.backend->helper_id()) : Json();
  json["kernel_ms"] = times.kernel_ms;
  json["transfer_ms"] = times.transfer_ms;
  json["wait_ms"] = times.wait_ms;
  return json;
}

Json describe(const Decision& decision, const BackendList& backends) {
  constexpr std::array kBases{"costs", "measured", "remembered"};
  Json json;
  json["basis"] = kBases.at(static_cast<size_t>(decision.basis));
  for (const Contender& contender : decision.contenders) {
    Json& entry = json["candidates"].emplace_back();
    entry["backends"] = Json::array();
    for (size_t i = 0; i < contender.nodes.size(); ++i) {
      if (contender.nodes[i] != 0) {
        entry["backends"].push_back({{"name", backends[i].name()}, {"nodes", contender.nodes[i]}});
      }
    }
    entry["predicted_ms"] = contender.predicted_us / 1000;
    entry["measured_ms"] = contender.measured_us > 0 ? Json(contender.measured_us / 1000) : Json();
    entry["failure"] = contender.failure.empty() ? Json() : Json(contender.failure);
    entry["chosen"] = &contender == &decision.contenders[decision.winner];
  }
  return json;
}

/// By what the backends say that their steps compute in, whatever the model's types are.
Json describe_int8(const Trace& trace) {
  double total = 0;
  double in_int8 = 0;
  std::vector<std::pair<std::string, double>> kernels;
  for (const TracedStep& step : trace.steps) {
    const double multiply_adds = step.flops / 2 * static_cast<double>(step.calls);
    total += multiply_adds;
    if (multiply_adds == 0 || (step.precision != "int8" && step.precision != "uint8")) {
      continue;
    }
    in_int8 += multiply_adds;
    auto kernel = std::ranges::find(kernels, step.kernel, &std::pair<std::string, double>::first);
    (kernel != kernels.end() ? *kernel : kernels.emplace_back(step.kernel, 0)).second +=
        multiply_adds;
  }
  std::ranges::sort(kernels, std::greater(), &std::pair<std::string, double>::second);
  Json json;
  json["multiply_adds"] = total;
  json["share"] = total != 0 ? in_int8 / total : 0;
  json["kernels"] = Json::array();
  for (const auto& [name, multiply_adds] : kernels) {
    Json& entry = json["kernels"].emplace_back();
    entry["name"] = name;
    entry["share"] = multiply_adds / total;
  }
  return json;
}

Json describe(const Device& device) {
  constexpr std::array kPrecisions{std::pair{TENON_PRECISION_FP32, "fp32"},
                                   std::pair{TENON_PRECISION_FP16, "fp16"},
                                   std::pair{TENON_PRECISION_INT8, "int8"}};
  Json json;
  json["name"] = device.name;
  json["class"] = class_name(device.device_class);
  json["layout"] = device.layout == TENON_LAYOUT_CHANNELS_LAST    ? "channels_last"
                   : device.layout == TENON_LAYOUT_CHANNELS_FIRST ? "channels_first"
                                                                  : "any";
  json["precisions"] = Json::array();
  for (const auto& [bit, name] : kPrecisions) {
    if ((device.precisions & bit) != 0) {
      json["precisions"].push_back(name);
    }
  }
  json["driver"] = device.driver;
  json["finite_only"] = (device.traits & TENON_DEVICE_FINITE_ONLY) != 0;
  return json;
}

Json describe(const CacheSection& section) {
  size_t programs = 0;
  size_t packings = 0;
  size_t bytes = 0;
  for (const auto& [key, entry] : section.entries) {
    programs += is_program_key(key) ? 1 : 0;
    packings += is_packing_key(key) ? 1 : 0;
    bytes += entry.bytes.view.size();
  }
  Json json;
  json["backend"] = section.plugin;
  json["fingerprint"] = section.fingerprint;
  json["packings"] = packings;
  json["programs"] = programs;
  json["bytes"] = bytes;
  return json;
}

Json describe_caches(const BackendList& backends) {
  uint64_t hits = backends.disk_cache ? backends.disk_cache->hits() : 0;
  uint64_t misses = backends.disk_cache ? backends.disk_cache->misses() : 0;
  for (const ListedBackend& listed : backends.entries) {
    if (const BackendCache* cache = listed.backend->cache()) {
      hits += cache->hits;
      misses += cache->misses;
    }
  }
  return {{"hits", hits}, {"misses", misses}};
}

Json describe_power(const BackendList& backends, const Trace& trace) {
  const Machine& machine = backends.machine;
  const PowerPlan& plan = backends.power;
  Json json;
  json["requested"] = name_of(plan.requested);
  json["mode"] = name_of(trace.was_binding_refused ? PowerMode::NoBind : plan.mode);
  json["cores"] = numbers_of(trace.was_binding_refused ? machine.allowed : plan.cores);
  json["big_cores"] = numbers_of(machine.topology.big());
  json["little_cores"] = numbers_of(machine.topology.little());
  json["quota"] = machine.quota ? Json(*machine.quota) : Json();
  return json;
}

void add_contents(Json& json, const PluginLocation& location, const Catalog& catalog,
                  const Options& options) {
  json["usable"] = false;
  json["reason"] = nullptr;
  json["version"] = nullptr;
  json["class"] = nullptr;
  json["devices"] = Json::array();
  json["options"] = Json::array();
  try {
    const Log log(options.log);
    const Plugin plugin = catalog.inspect(location, options.isolation, log);
    json["version"] = plugin.table().version != nullptr ? plugin.table().version : "";
    json["class"] = class_name(plugin.table().device_class);
    for (const tenon_option& option : plugin.options()) {
      Json& entry = json["options"].emplace_back();
      entry["key"] = option.key;
      entry["default"] = option.default_value;
      entry["help"] = option.help;
    }
    for (const Device& device : plugin.devices(log)) {
      json["devices"].push_back(describe(device));
    }
    json["usable"] = true;
  } catch (const Error& error) {
    json["reason"] = error.what();
  }
}

}  // namespace

std::string report_trace(const Model& model, const Trace& trace) {
  Json json;
  json["steps"] = Json::array();
  for (const TracedStep& step : trace.steps) {
    json["steps"].push_back(describe(step, model.backends()));
  }
  json["events"] = Json::array();
  for (const TracedSpan& span : trace.spans) {
    json["events"].push_back(describe(span, model.backends()));
  }
  for (uint32_t index = 0; index < model.backends().size(); ++index) {
    const auto times = trace.times.find(index);
    json["backends"].push_back(describe(model.backends().entries[index], times != trace.times.end()
                                                                             ? times->second
                                                                             : BackendTimes()));
  }
  json["auto"] = Json::array();
  for (const std::shared_ptr<const Decision>& decision : trace.decisions) {
    json["auto"].push_back(describe(*decision, model.backends()));
  }
  json["int8"] = describe_int8(trace);
  json["warnings"] = model.warnings();
  json["threads"] = model.backends().power.threads;
  json["power"] = describe_power(model.backends(), trace);
  json["partitions"] = trace.partition_count();
  json["arena_bytes"] = trace.arena_bytes;
  json["packed_bytes"] = trace.packed_bytes;
  const MemoryBudget& budget = *model.backends().budget;
  json["memory"]["held_bytes"] = budget.held();
  json["memory"]["peak_bytes"] = budget.peak();
  json["memory"]["limit_bytes"] = budget.limit();
  json["traffic"]["to_device_bytes"] = trace.traffic.to_device_bytes;
  json["traffic"]["to_host_bytes"] = trace.traffic.to_host_bytes;
  json["cache"] = describe_caches(model.backends());
  json["plan_ms"] = trace.plan_ms;
  json["total_ms"] = trace.total_ms;
  return to_text(json);
}

std::string report_saved(const Model& model, const SavedFile& file) {
  Json json;
  json["format"] = saved::kFormatVersion;
  json["bytes"] = file.bytes;
  json["sizes"] = Json::array();
  for (const std::vector<Extents>& sizes : file.sizes) {
    Json& set = json["sizes"].emplace_back(Json::array());
    for (size_t i = 0; i < sizes.size(); ++i) {
      Json& entry = set.emplace_back();
      entry["name"] = model.inputs()[i].name;
      entry["shape"] = sizes[i];
    }
  }
  json["only_saved_sizes"] = !model.has_one_function();
  json["sections"] = Json::array();
  for (const CacheSection& section : file.sections) {
    json["sections"].push_back(describe(section));
  }
  json["warnings"] = file.warnings;
  return to_text(json);
}

std::string report_plugins(const Options& options, const char* name, bool open) {
  const Catalog catalog(options.offered_plugins, options.plugin_folders);
  Json json;
  json["plugins"] = Json::array();
  for (const PluginLocation& location :
       name != nullptr ? std::vector{catalog.find(name)} : catalog.plugins()) {
    Json& entry = json["plugins"].emplace_back();
    entry["name"] = location.name;
    entry["path"] = location.path;
    if (open) {
      add_contents(entry, location, catalog, options);
    }
  }
  json["folders"] = catalog.folders();
  return to_text(json);
}

}  // namespace tenon::core
