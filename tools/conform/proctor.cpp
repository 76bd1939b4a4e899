#include "proctor.hpp"

#include <algorithm>
#include <filesystem>

#include "accuracy.hpp"
#include "cache/cache_options.hpp"
#include "entry_drawing.hpp"
#include "examiner.hpp"
#include "expectation.hpp"
#include "graph/errors.hpp"
#include "loader/catalog.hpp"
#include "subject.hpp"

namespace tenon::conform {
namespace {

/// Sets a flag for as long as it lives.
class Raised {
 public:
  explicit Raised(std::atomic<bool>& flag) : flag_(flag), before_(flag.exchange(true)) {}
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  ~Raised() { flag_ = before_; }

 private:
  std::atomic<bool>& flag_;
  bool before_;
};

class FlaggedReference : public core::Evaluator {
 public:
  FlaggedReference(const std::vector<std::string>& folders, std::atomic<bool>& flag) : flag_(flag) {
    const Raised raised(flag_);
    plugin_folders() = folders;
    reference_ = open_reference();
  }

  std::optional<std::vector<Tensor>> evaluate(const Graph& graph) override {
    const Raised raised(flag_);
    return reference_->evaluate(graph);
  }

 private:
  std::atomic<bool>& flag_;
  std::unique_ptr<core::Evaluator> reference_;
};

const Check& check_of(const Entry& entry) {
  return *std::ranges::find(checks(), entry.check, &Check::name);
}

std::map<std::string, std::string> settings_for(const core::Plugin& plugin, const Setup& setup) {
  std::map<std::string, std::string> settings;
  for (const auto& [name, value] : setup.settings) {
    if (!name.starts_with(plugin.name() + ".")) {
      throw core::invalid("-O {} is not for the plugin under test; write {}.KEY=VALUE", name,
                          plugin.name());
    }
    settings[name.substr(plugin.name().size() + 1)] = value;
  }
  return settings;
}

Result result_of(Outcome::Result result) {
  switch (result) {
    case Outcome::Result::Passed:
      return Result::Passed;
    case Outcome::Result::Declined:
      return Result::Declined;
    case Outcome::Result::Crashed:
      return Result::Crashed;
    default:
      return Result::Failed;
  }
}

}  // namespace

struct Proctor::State {
  State(Setup given, std::atomic<bool>& flag)
      : setup(std::move(given)), is_own_work(flag), reference(setup.folders, flag) {}

  Case draw(const Entry& entry) {
    const Raised raised(is_own_work);
    return draw_entry(reference, entry, setup.seed, check_of(entry).needs_several_sizes);
  }

  Setup setup;
  std::atomic<bool>& is_own_work;
  FlaggedReference reference;
  std::optional<Examiner> examiner;
};

Proctor::Proctor(Setup setup, std::atomic<bool>& is_own_work)
    : state_(std::make_unique<State>(std::move(setup), is_own_work)) {}

Proctor::~Proctor() = default;

Identity Proctor::open() {
  const Setup& setup = state_->setup;
  const core::Plugin plugin({core::plugin_name_of(setup.path), setup.path});
  Candidate candidate{{plugin.name(), setup.path}, setup.device, setup.precision, {}, setup.target};
  // Not in the braces: g++ 12 destroys `location` twice if a later initializer throws.
  candidate.settings = settings_for(plugin, setup);
  if (setup.uses_cache) {
    candidate.cache_folder = setup.cache_folder
                                 ? std::filesystem::absolute(*setup.cache_folder).string()
                                 : core::default_cache_folder();
  }
  state_->examiner.emplace(std::move(candidate), state_->reference);

  const core::Device device = plugin.devices(core::Log({})).at(setup.device);
  const bool has_half = (device.precisions & TENON_PRECISION_FP16) != 0;
  const bool has_single = (device.precisions & TENON_PRECISION_FP32) != 0;
  const bool is_half = has_half && (setup.precision == "fp16" || !has_single);
  const DType arithmetic = is_half ? DType::Float16 : DType::Float32;

  const char* version = plugin.table().version;
  Identity identity{plugin.name(), version != nullptr ? version : "", device.name, device.driver,
                    is_half ? "fp16" : "fp32"};
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float16, DType::BFloat16}) {
    identity.tolerances.emplace_back(name_of(dtype), tolerance(dtype, arithmetic));
  }
  identity.is_finite_only = (device.traits & TENON_DEVICE_FINITE_ONLY) != 0;
  identity.margin = kMargin;
  identity.quantized_levels = 0.5 + kLevelSlack;
  return identity;
}

Finding Proctor::examine(const Entry& entry) {
  try {
    const Case drawn = state_->draw(entry);
    Outcome outcome = state_->examiner.value().examine(check_of(entry), drawn);
    const Result result = result_of(outcome.result);
    const bool holds = result == Result::Passed || result == Result::Declined;
    // The detail lists what the plugin was given, which for a lone node is all.
    return {result, std::move(outcome.fault), std::move(outcome.detail),
            holds || drawn.graph.nodes.size() == 1 ? "" : drawn.graph.to_string()};
  } catch (const std::exception& error) {
    // The examiner reports the plugin's faults as outcomes, so an exception is the suite's own.
    return {Result::Error, "suite-error", error.what()};
  }
}

Finding Proctor::rehearse(const Entry& entry) {
  const Raised raised(state_->is_own_work);
  const Case drawn = state_->draw(entry);
  for (const std::vector<Tensor>& inputs : drawn.runs) {
    expect(state_->reference, drawn.graph, inputs);
  }
  return {Result::Passed, "", "", drawn.graph.to_string()};
}

}  // namespace tenon::conform
