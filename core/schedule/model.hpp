#pragma once

#include <memory>
#include <mutex>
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

  /// Most models have one function for all sizes. One in which a rank depends on sizes is imported
  /// again for each set of them.
  bool has_one_function() const { return general_ != nullptr; }
  std::shared_ptr<const Function> function_for(const std::vector<Extents>& inputs) const;

  /// Warns, once, of each requested backend that the first run did not use.
  void note_finished_run() const;
  std::vector<std::string> warnings() const;

 private:
  Graph import(std::span<const Extents> inputs) const;
  std::shared_ptr<const Function> make_function(Graph graph) const;
  void adopt(Graph graph);

  Source source_;
  Options options_;
  Log log_;
  BackendList backends_;
  mutable ConstantEvaluator evaluator_;
  PlanningContext context_;
  std::shared_ptr<const Function> general_;

  mutable std::mutex mutex_;
  mutable RecentCache<std::vector<Extents>, Function> variants_;
  mutable std::once_flag first_run_;
  mutable std::vector<std::string> warnings_;
};

/// A source that gives this graph, whatever the sizes. Its inputs must be named.
Source source_of(Graph graph);

}  // namespace tenon::core
