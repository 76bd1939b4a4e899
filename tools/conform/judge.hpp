#pragma once

#include <string>
#include <vector>

#include "expectation.hpp"
#include "generator.hpp"
#include "subject.hpp"

namespace tenon::conform {

struct Verdict {
  std::string failure;      ///< Empty if the case holds; otherwise with its seed and its graph.
  std::vector<Step> steps;  ///< What ran, in all of the case's runs.
};

/// Holds any number of subjects to what `reference` makes of one case.
class Judge {
 public:
  /// `arithmetic` is float16 for subjects with the precision fp16.
  Judge(core::Evaluator& reference, Case drawn, DType arithmetic = DType::Float32);

  const Case& drawn() const { return case_; }
  const std::vector<Expectation>& expected(size_t run) const { return expected_[run]; }

  /// Permits anything for a float that should be NaN, or of a greater magnitude than `largest`.
  void excuse_beyond(double largest);

  /// Makes the case's runs in one session, and then the first again, which must give the same bits.
  Verdict operator()(const Subject& subject) const { return (*this)(subject, case_.graph); }

  /// The same, for a graph that should compute what the case's does.
  Verdict operator()(const Subject& subject, const Graph& graph) const;

 private:
  void check_runs(Runner& runner, std::vector<Step>& steps) const;

  Case case_;
  std::vector<std::vector<Expectation>> expected_;
};

}  // namespace tenon::conform
