// A loaded model with its inputs: what every command that takes a model begins with.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

#include "tools/command/inputs.hpp"
#include "tools/command/settings.hpp"
#include "tools/command/trace.hpp"

namespace tenon::tools {

class Job {
 public:
  Job(const Settings& settings, MissingInputs missing);

  /// Runs on the inputs of `lender`, which must outlive it.
  Job(const Settings& settings, const Job& lender)
      : loaded_(load(settings)), views_(lender.views_) {}

  const Model& model() const { return loaded_.model; }
  const Session& session() const { return loaded_.session; }
  const std::vector<TensorView>& inputs() const { return views_; }

  /// The time that loading the model and making a session took.
  double load_ms() const { return loaded_.ms; }

  void run();

  /// Runs, and prints the report's warnings.
  Trace trace();

  /// Each input and where it came from, followed by a blank line.
  std::string inputs_text() const;
  Json inputs_json() const;

 private:
  struct Loaded {
    Model model;
    Session session;
    double ms;
  };

  static Loaded load(const Settings& settings);
  [[noreturn]] void fail_with_hint(const Error& error) const;

  Loaded loaded_;
  std::vector<Input> inputs_;
  std::vector<TensorView> views_;
};

/// A progress callback for time_repeatedly, which writes seldom so as not to disturb short runs.
std::function<void(size_t)> repeat_progress(const Repetition& repetition);

}  // namespace tenon::tools
