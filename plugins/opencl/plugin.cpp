// The plugin's table.
#include <algorithm>
#include <array>

#include "backend.hpp"
#include "plugin_table.hpp"

namespace tenon::opencl {
namespace {

constexpr auto kOptions = [] {
  std::array<tenon_option, gpu::kTunerOptions.size() + 1> options{};
  std::ranges::copy(gpu::kTunerOptions, options.begin());
  options.back() = {"buffers", "shared",
                    "separate gives each tensor its own buffer, for tools that check accesses",
                    TENON_OPTION_NOT_IN_KEYS};
  return options;
}();

}  // namespace
}  // namespace tenon::opencl

const tenon_plugin* tenon_plugin_entry() {
  using namespace tenon::opencl;
  static const tenon_plugin kTable =
      tenon::gpu::make_table<Backend, find_devices>("opencl", kOptions);
  return &kTable;
}
