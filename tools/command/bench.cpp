#include <fmt/core.h>

#include "tools/command/commands.hpp"
#include "tools/command/job.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {

Outcome bench_command(const Settings& settings) {
  Job job(settings, MissingInputs::Generate);
  const Stopwatch first;
  job.run();
  const double first_ms = first.elapsed_ms();
  const std::vector<double> times = time_repeatedly(
      settings.repetition, [&] { job.run(); }, repeat_progress(settings.repetition));
  const Statistics ms = statistics_of(times);
  const auto peak_bytes = static_cast<double>(peak_resident_bytes());

  // Tracing comes last, so that it is in none of the figures.
  const Trace trace = job.trace();

  Table table({">min", ">median", ">mean", ">p99", ">max"});
  table.add({decimal_text(ms.min), decimal_text(ms.median), decimal_text(ms.mean),
             decimal_text(ms.p99), decimal_text(ms.max)});
  const Json cache = trace.report["cache"];
  std::string text = fmt::format(
      "{}Time in ms, over {} (after {} to warm up):\n{}\n{}"
      "Loading took {} ms, and the first run, which compiles, {} ms.\nPeak memory was {}.\n",
      job.inputs_text(), counted(times.size(), "run"), settings.repetition.warmup + 1, table.text(),
      trace.placement_text() + trace.devices_text() + trace.int8_text(),
      decimal_text(job.load_ms()), decimal_text(first_ms), bytes_text(peak_bytes));
  if (cache["hits"].count() + cache["misses"].count() > 0) {
    text += fmt::format("Caches had {} of the {} that were looked for.\n", cache["hits"].count(),
                        counted(cache["hits"].count() + cache["misses"].count(), "item"));
  }

  return {text, trace.add_placement(Json::object({{"inputs", job.inputs_json()},
                                                  {"warmup", settings.repetition.warmup},
                                                  {"repeats", times.size()},
                                                  {"init_ms", job.load_ms()},
                                                  {"first_ms", first_ms},
                                                  {"min_ms", ms.min},
                                                  {"median_ms", ms.median},
                                                  {"avg_ms", ms.mean},
                                                  {"p99_ms", ms.p99},
                                                  {"max_ms", ms.max},
                                                  {"peak_rss_mb", peak_bytes / (1024 * 1024)},
                                                  {"int8", trace.int8_json()},
                                                  {"cache", cache}}))};
}

}  // namespace tenon::tools
