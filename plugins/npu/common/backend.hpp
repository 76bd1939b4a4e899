// One vendor's driver with all that is built on it: the cache, saved programs, and the nodes that
// its compiler has rejected.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "driver.hpp"
#include "rejections.hpp"

namespace tenon::npu {

struct Program {
  std::string own_container;  ///< Empty if the program was imported.
  std::string_view container;
  std::unique_ptr<Executable> executable;  ///< Null for an absent target.
  Description description;
  std::vector<uint32_t> nodes;
};

/// The host never overlaps two calls to one backend, so there is no lock.
class Backend {
 public:
  Backend(std::unique_ptr<Driver> driver, bool is_for_target);

  sdk::Answer supports(sdk::Graph graph, const sdk::Node& node) const;

  /// After it throws TENON_UNSUPPORTED, `supports` declines the nodes at fault, if they were found.
  std::unique_ptr<Program> compile(sdk::Host host, sdk::Graph graph);

  /// `container` outlives the result.
  std::unique_ptr<Program> import(sdk::Host host, sdk::Graph graph,
                                  std::string_view container) const;

 private:
  /// A partition as the vendor sees it.
  struct Source {
    Source(sdk::Graph partition, const onnx::Dialect& dialect);

    sdk::Graph graph;
    onnx::Model model;
    std::string digest;
  };

  std::string cache_key(std::string_view kind, const Source& source) const;
  std::unique_ptr<Program> find_in_cache(sdk::Host host, const Source& source) const;
  std::string run_compiler(sdk::Host host, const Source& source);
  [[noreturn]] void refuse(sdk::Graph graph, const Refusal& refusal);
  void load(sdk::Host host, const Source& source, Program& program) const;

  std::unique_ptr<Driver> driver_;
  Platform platform_;
  bool is_for_target_;
  std::unordered_map<std::string, std::string> rejected_;  ///< Reasons, by a node's digest.
};

}  // namespace tenon::npu
