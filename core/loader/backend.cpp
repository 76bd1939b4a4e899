#include "loader/backend.hpp"

#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"

namespace tenon::core {

Backend::Backend(Plugin plugin, Device device, const BackendConfig& config, Log log)
    : plugin_(std::move(plugin)),
      device_(std::move(device)),
      log_(std::move(log)),
      threads_(config.threads),
      opening_call_(log_, name(), threads_) {
  auto request = make_versioned<tenon_config>();
  request.device = config.device;
  request.precisions = config.precisions;
  request.setting_count = static_cast<uint32_t>(config.settings.size());
  request.settings = config.settings.data();
  opening_call_.check(plugin_.table().open(opening_call_.table(), &request, &handle_));
}

Backend::~Backend() {
  plugin_.table().close(handle_);
}

std::optional<std::string> Backend::refusal(const tenon_graph& graph, uint32_t node) {
  const std::lock_guard lock(compiling_);
  const HostCall call(log_, name(), threads_);
  auto answer = make_versioned<tenon_answer>();
  if (plugin_.table().supports(call.table(), handle_, &graph, node, &answer) == TENON_OK) {
    return std::nullopt;
  }
  return call.message();
}

PackedWeights Backend::upload(const void* data, uint64_t bytes) const {
  const std::shared_ptr<tenon_buffer> buffer = create_buffer(bytes);
  const HostCall call(log_, name(), threads_);
  call.check(plugin_.table().write_buffer(call.table(), buffer.get(), 0, data, bytes));
  return {{nullptr, buffer.get(), 0}, bytes, buffer};
}

Program Backend::compile(const tenon_graph& graph, bool fuse, const Program* earlier,
                         CallContext context) {
  const std::lock_guard lock(compiling_);
  Program program;
  const WeightStore::Upload to_device = [this](const void* data, uint64_t bytes) {
    return upload(data, bytes);
  };
  const HostCall::Pack pack = [&](const tenon_packing& packing) {
    return program.weights.emplace_back(store_.find_or_pack(packing, to_device))->memory;
  };
  context.events = nullptr;
  const HostCall call(log_, name(), threads_, context, &pack);

  auto partition = make_versioned<tenon_partition>();
  partition.fuse = fuse ? 1 : 0;
  partition.graph = &graph;
  auto result = make_versioned<tenon_compiled>();
  const tenon_plugin& table = plugin_.table();
  const bool is_reshaped =
      earlier != nullptr && table.reshape != nullptr &&
      table.reshape(call.table(), handle_, earlier->handle.get(), &partition, &result) == TENON_OK;
  if (!is_reshaped) {
    call.check(table.compile(call.table(), handle_, &partition, &result));
  }
  program.handle.reset(result.program, table.destroy_program);
  program.workspace_bytes = result.workspace_bytes;
  return program;
}

std::optional<std::vector<StepDescription>> Backend::describe(const Program& program) const {
  if (plugin_.table().describe == nullptr) {
    return std::nullopt;
  }
  std::vector<StepDescription> steps;
  const auto add = [](void* context, const tenon_step* offered) noexcept {
    const tenon_step step = read_versioned(offered);
    static_cast<std::vector<StepDescription>*>(context)->push_back(
        {step.kernel != nullptr ? step.kernel : "",
         DType{step.precision},
         {step.nodes, step.nodes + step.node_count}});
  };
  plugin_.table().describe(program.handle.get(), add, &steps);
  return steps;
}

std::shared_ptr<tenon_runner> Backend::create_runner(const Program& program) const {
  if (plugin_.table().create_runner == nullptr) {
    return nullptr;
  }
  const HostCall call(log_, name(), threads_);
  tenon_runner* runner = nullptr;
  call.check(plugin_.table().create_runner(call.table(), program.handle.get(), &runner));
  return {runner, plugin_.table().destroy_runner};
}

std::shared_ptr<tenon_buffer> Backend::create_buffer(uint64_t bytes) const {
  if (!has_buffers()) {
    throw invalid("{} asks for device memory, but has no create_buffer", name());
  }
  const HostCall call(log_, name(), threads_);
  tenon_buffer* buffer = nullptr;
  call.check(plugin_.table().create_buffer(call.table(), handle_, bytes, &buffer));
  return {buffer, plugin_.table().destroy_buffer};
}

void Backend::run(const tenon_run& run, CallContext context) const {
  const HostCall call(log_, name(), threads_, context);
  try {
    call.check(plugin_.table().run(call.table(), &run));
  } catch (const Error& error) {
    throw in_context(name(), error);
  }
}

}  // namespace tenon::core
