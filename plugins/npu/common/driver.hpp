// What differs between NPU vendors. plugin_table.hpp makes a whole plugin from a Driver: the cache,
// saved programs and their checks, and learning which nodes the compiler rejects.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/backend.hpp>

#include "onnx/writer.hpp"

namespace tenon::npu {

/// One session's state for a loaded program. Its runs never overlap.
class Request {
 public:
  virtual ~Request() = default;

  /// The memory is the host's, in the order of the graph's inputs and outputs.
  virtual void run(sdk::Host host, const tenon_memory* inputs, const tenon_memory* outputs) = 0;
};

/// A program in the vendor's runtime. It outlives its requests, which may run at the same time.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual std::unique_ptr<Request> create_request() const = 0;
};

/// What a compiled program is good for. It is loaded only where both fields are the same.
struct Platform {
  std::string chip;
  std::string ddk;  ///< With its version.
};

/// How reports show a partition, which is one step.
struct Description {
  std::string kernel;  ///< It says so if anything but an NPU does the work.
  DType precision;
};

/// A vendor's DDK, opened for one model. It outlives its executables.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual Platform platform() const = 0;

  /// Sees only nodes that onnx::can_write has accepted.
  virtual sdk::Answer supports(const sdk::Node& node) const = 0;

  /// Asked after `supports` has accepted, by a driver for which a node's neighbours matter.
  virtual sdk::Answer check_surroundings(sdk::Graph /*graph*/, const sdk::Node& /*node*/) const {
    return sdk::accept();
  }

  /// Returns the vendor's program. If the compiler refuses the model, it throws Error with
  /// TENON_UNSUPPORTED and the vendor's words, and is then called with parts of the partition to
  /// find the nodes at fault.
  virtual std::string compile(sdk::Host host, const onnx::Model& model) const = 0;

  /// `program` is intact, is what `compile` gave for this model and platform, and outlives the
  /// result. Never called for an absent target.
  virtual std::unique_ptr<Executable> load(sdk::Host host, sdk::Graph graph,
                                           const onnx::Model& model,
                                           std::string_view program) const = 0;

  virtual Description describe(sdk::Graph graph) const = 0;

  virtual onnx::Dialect dialect() const { return {}; }
};

/// A plugin's constants and its two ways in. Either function may throw Error.
struct Vendor {
  const char* name;
  const char* version;
  std::span<const tenon_option> options;
  bool can_cross_compile;

  /// Best first. With none, it throws TENON_UNSUPPORTED with what to install.
  std::vector<sdk::Device> (*devices)(sdk::Host host);

  /// `target` is empty, or names an absent chip. TENON_INVALID means a wrong setting.
  std::unique_ptr<Driver> (*open)(sdk::Host host, const sdk::Config& config,
                                  std::string_view target);
};

}  // namespace tenon::npu
