// benchmark_bin: Paddle Lite's benchmark program, flag for flag.
#include <cerrno>
#include <cstring>

#include <unistd.h>

#include "tools/benchmark_bin/backend_info.hpp"
#include "tools/benchmark_bin/destinations.hpp"
#include "tools/benchmark_bin/optimized_model.hpp"
#include "tools/benchmark_bin/report.hpp"
#include "tools/command/backends.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/console.hpp"
#include "tools/command/option_values.hpp"
#include "tools/failure.hpp"

namespace tenon::tools::benchmark {
namespace {

void print(std::string_view text) {
  clear_progress();
  if (!write_fully(STDOUT_FILENO, printable(text))) {
    const char* reason = std::strerror(errno);
    fail("cannot write to standard output: {}", reason);
  }
}

void run(Flags flags) {
  const BackendChoice choice = choose_backends(flags);
  Destinations destinations(flags);
  std::optional<ValidationSet> validation;
  if (!flags.config_path.empty()) {
    flags.input_shapes = {validation.emplace(flags).shape()};
  }

  const OptimizedModel optimized = optimize(flags, choice.placement);
  if (optimized.replaced) {
    print(fmt::format("Delete previous optimized model: {}\n", optimized.path));
  }
  const std::string opening = optimized.opt_info.empty() ? "" : section("Opt", optimized.opt_info);
  print(opening);

  const Measurement measurement =
      optimized.path.empty()
          ? measure(flags, flags.source, source_options(flags, choice.placement), validation)
          : measure(flags, optimized.path, library_options(choice.placement, 0), validation);
  warn_of_fallbacks(flags, measurement.trace);
  const std::string text = report(flags, choice, optimized.path, measurement, validation);
  print(text + "\n");
  destinations.write(opening + text, measurement.outputs);
}

}  // namespace
}  // namespace tenon::tools::benchmark

int main(int count, char** arguments) {
  using namespace tenon::tools;
  try {
    benchmark::run(benchmark::parse_flags(count, arguments));
    return 0;
  } catch (const UsageError& error) {
    print_error(error.what());
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kFailure;
}
