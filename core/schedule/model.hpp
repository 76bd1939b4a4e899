#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/source.hpp"
#include "schedule/backend_list.hpp"
#include "schedule/constant_evaluator.hpp"
#include "schedule/function.hpp"
#include "schedule/options.hpp"
#include "schedule/recent_cache.hpp"

namespace tenon::core {

/// A simplified graph with its backends. Thread-safe.
class Model {
 public:
  Model(Source source, Options options);

  const std::vector<Port>& inputs() const { return source_.inputs; }

  /// The file's, then the watched ones.
  const std::vector<Port>& outputs() const { return source_.outputs; }

  const BackendList& backends() const { return backends_; }
  const Options& options() const { return options_; }
  const PlanningContext& context() const { return context_; }

  /// Null unless it is from a .tenon file.
  const std::shared_ptr<const SavedModel>& saved() const { return source_.saved; }

  /// The graph for these sizes as simplify() returned it, which is what a file holds.
  Graph portable_graph(const std::vector<Extents>& inputs) const;

  /// The same graph with its quantized nodes formed, as functions are made from it.
  Graph to_executable(Graph portable) const;

  /// Makes such a graph ready to be planned.
  std::shared_ptr<const Function> make_function(Graph graph, const PlanningContext& context) const;

  /// Most models have one function for all sizes. One in which a rank depends on sizes is imported
  /// again for each set of them.
  bool has_one_function() const { return general_ != nullptr; }

  /// Whether an input may have extents other than the declared ones, which need another function.
  bool takes_other_extents() const;
  std::shared_ptr<const Function> function_for(const std::vector<Extents>& inputs) const;

  /// Warns, once, of each requested backend that the first run did not use.
  void note_finished_run() const;

  /// Warns, once, that a run had a thread which could not be bound.
  void note_refused_binding() const;
  std::vector<std::string> warnings() const;

 private:
  Graph import(std::span<const Extents> inputs) const;
  void adopt(Graph graph);
  void use_saved();

  /// Whether general_ exists and takes these extents.
  bool is_general(const std::vector<Extents>& inputs) const;

  /// Port::extents_for of each.
  std::vector<Extents> ranks_of(const std::vector<Extents>& inputs) const;

  /// Logs it and keeps it for reports, unless it was said before.
  void warn(const std::string& warning) const;

  Source source_;
  Options options_;
  Log log_;
  BackendList backends_;
  mutable ConstantEvaluator evaluator_;
  PlanningContext context_;
  std::shared_ptr<const Function> general_;
  std::optional<Graph> portable_;  ///< What general_ was made from.

  mutable std::mutex mutex_;
  mutable RecentCache<std::vector<Extents>, Function> variants_;
  mutable std::once_flag first_run_;
  mutable std::once_flag first_refusal_;
  mutable std::mutex warnings_mutex_;
  mutable std::vector<std::string> warnings_;
};

/// A source that gives this graph, whatever the sizes. Its inputs must be named.
Source source_of(Graph graph);

}  // namespace tenon::core
