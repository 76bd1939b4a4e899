// A case is run as a model, so it is laid out, cut into stages and placed just as any model is. The
// model's backend is a stand-in, which passes each call on to the plugin under test in the way that
// a check asks for.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "conform/subject.hpp"
#include "launch.hpp"

namespace tenon::conform::contract {

/// How the plugin is driven in one pass over a case. A function that is left empty does the usual.
struct Treatment {
  std::string description;  ///< Begins the detail of a fault, such as "unfused".
  const Opened* backend = nullptr;
  Conditions conditions;
  bool fuse = true;

  /// Sees each node that the plugin accepts.
  std::function<void(const tenon_graph& graph, uint32_t node)> on_accepted;

  /// `earlier` is null, or the same nodes with other sizes. A null result sends them to reference.
  std::function<std::unique_ptr<Program>(Partition partition, const Partition* earlier)> compile;
  std::function<Operands(const Program& program, const Operands& inputs)> run;

  /// Answers in place of the plugin: why a node is declined, or nothing.
  std::function<std::optional<std::string>(const tenon_graph& graph, uint32_t node)> ask;

  /// Makes a partition's first run. Its program is then compiled only if it runs again.
  std::function<Operands(const tenon_graph& graph, const Operands& inputs)> run_uncompiled;
};

/// A node that the plugin was given to compile, or declined.
struct Sighting {
  std::string name;
  bool is_quantized;
  std::string refusal;
};

class StandIn {
 public:
  /// `treatment` must outlive it.
  StandIn(const Graph& graph, uint32_t layout, const Treatment& treatment);
  ~StandIn();

  /// Throws what the treatment threw.
  std::vector<Tensor> run(std::span<const Tensor> inputs);

  const std::vector<Sighting>& computed() const { return computed_; }
  const std::vector<Sighting>& declined() const { return declined_; }

  /// The partitions of the latest run, as the plugin got them.
  const std::string& listing() const { return listing_; }

 private:
  friend struct StandInTable;
  struct Placed;

  tenon_status supports(const tenon_host& host, const tenon_graph& graph, uint32_t node);
  tenon_status compile(const tenon_host& host, const tenon_graph& graph, const Placed* earlier,
                       tenon_compiled& result);
  std::optional<std::string> ask(const tenon_graph& graph, uint32_t node);
  void make_program(Placed& placed, const Placed* earlier) const;
  Operands compute(Placed& placed, const Operands& inputs);
  void run_partition(Placed& placed, const tenon_run& request);
  void note_computed(const tenon_graph& graph);
  void show(const tenon_graph& graph);

  const Treatment& treatment_;
  uint32_t layout_;
  std::unique_ptr<GraphCopy> asked_;  ///< What the latest call of `supports` got.
  std::vector<Sighting> computed_;
  std::vector<Sighting> declined_;
  std::string listing_;
  std::exception_ptr thrown_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace tenon::conform::contract
