#include "tools/benchmark_bin/measurement.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "tools/benchmark_bin/inputs.hpp"
#include "tools/command/console.hpp"
#include "tools/failure.hpp"

namespace tenon::tools::benchmark {
namespace {

/// Runs a session on inputs that change only between runs.
class Runs {
 public:
  Runs(const Flags& flags, const Model& model, Session& session,
       std::optional<ValidationSet>& validation)
      : flags_(flags), session_(session), validation_(validation) {
    if (validation && model.output_count() != 1) {
      fail("a validation set needs a classifier with one output, but this model has {}",
           model.output_count());
    }
    set_inputs(make_inputs(model, flags));
  }

  /// Each run's time, the warm-up's included.
  std::vector<double> time() {
    const size_t total = flags_.warmup + flags_.repeats;
    std::vector<double> times = time_repeatedly(
        {.warmup = 0, .repeats = total}, [this] { session_.run(views_); },
        [this](size_t done) { between_runs(done); });
    score(total);
    return times;
  }

  Trace trace() { return Trace(session_.trace(views_)); }

 private:
  void set_inputs(std::vector<Tensor> inputs) {
    inputs_ = std::move(inputs);
    views_.clear();
    for (const Tensor& input : inputs_) {
      views_.push_back(input.view());
    }
  }

  void between_runs(size_t done) {
    score(done);
    if (validation_) {
      // The repeats begin again with the first picture.
      const size_t picture = done < flags_.warmup ? done : done - flags_.warmup;
      set_inputs({validation_->input(picture, views_.front().type())});
    }
    if (done > 0 && flags_.run_delay_s > 0) {
      std::this_thread::sleep_for(std::chrono::duration<double>(flags_.run_delay_s));
    }
  }

  void score(size_t done) {
    if (validation_ && done > flags_.warmup) {
      validation_->score(done - flags_.warmup - 1, session_.output(0));
    }
  }

  const Flags& flags_;
  Session& session_;
  std::optional<ValidationSet>& validation_;
  std::vector<Tensor> inputs_;
  std::vector<TensorView> views_;
};

}  // namespace

Measurement measure(const Flags& flags, const std::string& path, const Options& options,
                    std::optional<ValidationSet>& validation) {
  const Stopwatch loading;
  const Model model(path, options);
  Session session(model);
  const double init_ms = loading.elapsed_ms();
  const size_t init_bytes = peak_resident_bytes();

  Runs runs(flags, model, session, validation);
  const std::vector<double> times = runs.time();
  const size_t peak_bytes = peak_resident_bytes();
  std::vector<Tensor> outputs;
  outputs.reserve(model.output_count());
  for (size_t i = 0; i < model.output_count(); ++i) {
    outputs.emplace_back(session.output(i));
  }

  Measurement result{
      .init_ms = init_ms,
      .first_ms = times.front(),
      .repeats_ms = statistics_of({times.begin() + std::ptrdiff_t(flags.warmup), times.end()}),
      .init_bytes = init_bytes,
      .peak_bytes = peak_bytes,
      .outputs = std::move(outputs),
      .trace = runs.trace()};
  if (flags.profiles_operators) {
    StepTimes step_times;
    for (size_t i = 0; i < flags.repeats; ++i) {
      step_times.add(runs.trace());
    }
    result.profile = std::move(step_times).finish();
  }
  for (const std::string& warning : result.trace.report["warnings"].texts()) {
    print_warning(warning);
  }
  return result;
}

}  // namespace tenon::tools::benchmark
