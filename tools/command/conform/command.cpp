#include <filesystem>

#include "tools/command/backends.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/conform/report.hpp"
#include "tools/command/conform/selection.hpp"
#include "tools/command/conform/supervisor.hpp"
#include "tools/command/console.hpp"
#include "tools/command/option_values.hpp"
#include "tools/failure.hpp"
#include "tools/files/report_file.hpp"

namespace tenon::tools {
namespace {

namespace fs = std::filesystem;

/// `found` is the report of find_plugins.
std::string locate(const std::string& plugin, const Json& found) {
  if (plugin.find('/') != std::string::npos || plugin.ends_with(".so")) {
    if (std::error_code ignored; !fs::is_regular_file(plugin, ignored)) {
      fail("\"{}\" is {}; name the plugin's library, libtenon_NAME.so", plugin,
           fs::is_directory(plugin, ignored) ? "a folder" : "not a file");
    }
    return fs::absolute(plugin).lexically_normal().string();
  }
  std::vector<std::string> names;
  for (const Json& each : found["plugins"].items()) {
    const std::string& name = names.emplace_back(each["name"].text());
    if (name == plugin || (plugin == "cpu" && name.ends_with("_cpu"))) {
      return each["path"].text();
    }
  }
  fail("there is no plugin \"{}\" in {} (found: {}); give its library's path, or --plugin-dir",
       plugin, join(found["folders"].texts()), names.empty() ? "none" : join(names));
}

/// libtenon finds the plugins, so that they are the ones that other commands use.
conform::Setup setup_of(const Settings& settings) {
  const Placement& placement = settings.placement;
  const Json found = find_plugins(library_options(placement, settings.verbosity));
  return {.folders = found["folders"].texts(),
          .path = locate(settings.conform.plugin, found),
          .device = placement.device,
          .precision = placement.precision,
          .settings = placement.plugin_options,
          .target = settings.target.value_or(""),
          .uses_cache = placement.uses_cache,
          .cache_folder = placement.cache_dir,
          .seed = settings.conform.seed};
}

Outcome listing(const std::vector<conform::Entry>& entries) {
  std::vector<std::string> names;
  std::string text;
  for (const conform::Entry& entry : entries) {
    text += names.emplace_back(entry.name) + "\n";
  }
  return {text, Json::object({{"cases", names}})};
}

}  // namespace

Outcome conform_command(const Settings& settings) {
  const ConformSettings& given = settings.conform;
  if (given.plugin.empty() && !given.only_lists) {
    throw UsageError(
        "conform needs a plugin's name or path\nFor the options, run: tenon conform --help");
  }
  const std::vector<conform::Entry> entries = select_cases(given);
  if (given.only_lists) {
    return listing(entries);
  }
  const conform::Setup setup = setup_of(settings);
  const ExpectedFailures expected(given.expected_failures);
  std::optional<ReportFile> junit_file(given.junit_file);
  std::optional<ReportFile> html_file(settings.html_file);
  if (junit_file && html_file && junit_file->path() == html_file->path()) {
    fail("--junit and --html both name \"{}\"; give each its own file", *given.junit_file);
  }
  for (const std::optional<std::string>& report : {given.junit_file, settings.html_file}) {
    for (const std::string& input : {setup.path, given.expected_failures.value_or("")}) {
      if (std::error_code ignored; report && fs::equivalent(*report, input, ignored)) {
        fail("a report would replace \"{}\", which this run reads; name another file", input);
      }
    }
  }

  Findings findings{settings, setup.path};
  for (const conform::Entry& entry : entries) {
    findings.records.push_back({entry, expected.pattern_for(entry.name)});
  }
  run_cases(setup, findings);

  const Report report(findings);
  Outcome outcome{report.text(), report.json(), report.conforms ? 0 : kFailure};
  const auto save = [&](std::optional<ReportFile>& file, std::string (Report::*form)() const) {
    try {
      if (file) {
        file->write(as_utf8((report.*form)()));
        file->commit();
      }
    } catch (const std::runtime_error& error) {
      // The findings of a long run are still shown.
      print_error(error.what());
      outcome.json = outcome.json.with({{"error", error.what()}});
      outcome.status = kFailure;
    }
  };
  save(junit_file, &Report::junit);
  save(html_file, &Report::page);
  return outcome;
}

}  // namespace tenon::tools
