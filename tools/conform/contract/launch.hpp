// Runs of a program on guarded memory.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "program.hpp"

namespace tenon::conform::contract {

/// The bytes of each input, or of each output.
using Operands = std::vector<std::string>;

/// What outputs and the workspace hold before a run.
struct Poison {
  char outputs = '\xFF';  ///< NaN in every float type.
  char workspace = '\xFF';
};

/// Where a run's operands are.
struct Sitings {
  Siting inputs;
  Siting outputs;
};

/// The memory of one run, which can be made any number of times.
class Launch {
 public:
  /// `runner` is what the program's create_runner gave.
  Launch(const Program& program, std::shared_ptr<tenon_runner> runner, const Operands& inputs,
         Sitings sitings = {});
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// Waits for a run that is in flight.
  ~Launch();

  /// Throws a Fault for a run that fails or goes out of bounds.
  Operands run(const Conditions& conditions, Poison poison = {});

  /// The same in two halves.
  void submit(const Conditions& conditions, Poison poison = {});
  Operands finish(const Conditions& conditions);

 private:
  Grown<tenon_run> prepare(const Conditions& conditions, Poison poison);
  void end_call(Call& call, tenon_status status) const;
  Operands inspect() const;

  const Program& program_;
  std::deque<Region> inputs_;
  std::deque<Region> outputs_;
  std::optional<Region> workspace_;
  std::vector<tenon_memory> memory_;  ///< The inputs, then the outputs.
  std::shared_ptr<tenon_runner> runner_;
  std::optional<tenon_fence*> fence_;
};

/// Says where two results of the program first differ. Nothing if they have the same bits, or if
/// the program draws new random numbers in each run.
std::optional<std::string> difference(const Program& program, const Operands& a, const Operands& b);

/// Runs twice on one runner, with other addresses and poisons, and requires the same bits. If the
/// order of parallel_for is not the plain one, a run in that order must give them too.
Operands run_twice(const Program& program, const Operands& inputs, const Conditions& conditions,
                   Sitings sitings = {});

}  // namespace tenon::conform::contract
