#include "tools/benchmark_bin/backend_info.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/core.h>

#include "tools/command/console.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools::benchmark {
namespace {

using Steps = std::vector<Step>;

bool is_cpu_plugin(const std::string& plugin) {
  return plugin.ends_with("_cpu");
}

/// By name, since OpenCL's device may be a CPU too.
bool is_on_cpu(const Step& step) {
  return is_cpu_plugin(step.backend) || step.backend == "reference";
}

bool is_on_gpu(const Step& step) {
  return step.backend == "opencl";
}

Steps steps_where(const Trace& trace, const std::function<bool(const Step&)>& test) {
  Steps steps;
  std::ranges::copy_if(trace.steps, std::back_inserter(steps), test);
  return steps;
}

double work_of(const Step& step) {
  return step.report["flops"].number() * step.report["calls"].number();
}

/// The labels of the steps with products or convolutions, the one with the most work first. Where
/// there is no such step, all count alike.
std::string ranked(const Steps& steps, const std::function<std::string(const Step&)>& label_of) {
  const bool has_work = std::ranges::any_of(steps, [](const Step& s) { return work_of(s) > 0; });
  using Total = std::pair<std::string, double>;
  std::vector<Total> totals;
  for (const Step& step : steps) {
    const double work = has_work ? work_of(step) : 1;
    const std::string label = label_of(step);
    if (work > 0 && !label.empty()) {
      const auto found = std::ranges::find(totals, label, &Total::first);
      (found != totals.end() ? *found : totals.emplace_back(label, 0)).second += work;
    }
  }
  std::ranges::stable_sort(totals, std::greater(), &Total::second);
  std::vector<std::string> labels;
  std::ranges::transform(totals, std::back_inserter(labels), &Total::first);
  return labels.empty() ? "none" : join(labels, ",");
}

std::string precision_of(const Step& step) {
  return step.report["precision"].text();
}

/// The CPU plugins end a kernel's name with its instruction set.
std::string instructions_of(const Step& step) {
  return is_cpu_plugin(step.backend) ? step.kernel.substr(step.kernel.rfind('_') + 1) : "baseline";
}

/// The flag's own words if they describe the run, so that a script finds what it passed.
std::string backend_names(const Flags& flags, const BackendChoice& choice, const Trace& trace) {
  const auto lists = [&](const std::string& name) {
    return std::ranges::count(flags.backends, name) > 0;
  };
  const auto has_run = [&](const std::string& plugin) {
    return std::ranges::any_of(trace.backends, [&](const BackendUse& use) {
      return use.name == plugin || (plugin == "npu" && use.requested && use.device_class == "npu");
    });
  };
  bool flag_is_true = choice.is_as_asked && std::ranges::all_of(choice.plugins, has_run);
  std::vector<std::string> names;
  for (const BackendUse& use : trace.backends) {
    names.push_back(is_cpu_plugin(use.name) ? kThisCpu : use.name);
    flag_is_true &= use.requested || lists(names.back());
  }
  if (flag_is_true) {
    return join(flags.backends, ",");
  }
  return names.empty() ? "none" : join(names, ",");
}

void warn_of_precision(const char* flag, const std::string& asked, const Steps& steps) {
  const std::string used = ranked(steps, precision_of);
  const auto has = [&](const char* precision) { return used.find(precision) != std::string::npos; };
  if (asked == "fp16" && has("fp32") && !has("fp16")) {
    print_warning(fmt::format("{} is fp16, but the steps there ran in {}", flag, used));
  } else if (asked == "fp32" && has("fp16")) {
    print_warning(fmt::format(
        "{} is fp32, but the steps there ran in {}, as the model or --gpu_precision permits", flag,
        used));
  }
}

}  // namespace

std::string backend_info(const Flags& flags, const BackendChoice& choice, const Trace& trace) {
  const Steps on_cpu = steps_where(trace, is_on_cpu);
  std::string text = fmt::format("backend: {}\ncpu precision: {}\n",
                                 backend_names(flags, choice, trace), ranked(on_cpu, precision_of));
  if (!flags.opencl_tune_mode.empty()) {
    text += fmt::format(
        "gpu precision: {}\nopencl_cache_dir: {}\nopencl_kernel_cache_file: unused\n"
        "opencl_tuned_file: unused\n",
        ranked(steps_where(trace, is_on_gpu), precision_of),
        choice.placement.cache_dir.value_or(""));
  }
  text += fmt::format("cpu instructions: {}\n", ranked(on_cpu, instructions_of));
  for (const BackendUse& use : trace.backends) {
    const Steps steps = steps_where(trace, [&](const Step& s) { return s.backend == use.name; });
    text += fmt::format("steps on {}: {} ({})\n", use.name, use.steps, ranked(steps, precision_of));
  }
  return text;
}

void warn_of_fallbacks(const Flags& flags, const Trace& trace) {
  for (const BackendUse& use : trace.backends) {
    const Steps declined = steps_where(trace, [&](const Step& step) {
      return step.backend == use.name && !step.report["declined"].items().empty();
    });
    if (!declined.empty()) {
      const Json refusal = declined.front().report["declined"].items().front();
      const std::string fate = refusal["backend"].text() == use.name
                                   ? "ran in another form on " + use.name
                                   : "fell back to " + use.name;
      print_warning(
          fmt::format("{} {}, such as \"{}\", which {} declined: {}. `tenon explain` lists all",
                      counted(declined.size(), "step"), fate, declined.front().name,
                      refusal["backend"].text(), refusal["reason"].text()));
    }
  }
  warn_of_precision("--cpu_precision", flags.cpu_precision, steps_where(trace, is_on_cpu));
  warn_of_precision("--gpu_precision", flags.gpu_precision, steps_where(trace, is_on_gpu));
}

}  // namespace tenon::tools::benchmark
