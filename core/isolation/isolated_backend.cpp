#include "isolation/isolated_backend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "isolation/callbacks.hpp"
#include "isolation/graph_transfer.hpp"
#include "isolation/helper.hpp"

namespace tenon::core {
namespace {

using std::chrono::nanoseconds;

/// No address space holds more, and the planner can add such sizes safely.
constexpr uint64_t kLargestWorkspace = uint64_t{1} << 48;

struct RemoteBackend {
  Helper& helper;
  bool has_buffers;
  uint32_t threads;
  uint32_t cores;
  GraphSender graphs;

  /// The constants of the graphs last asked about, since parts of those are compiled next.
  std::array<ConstantLeases, 8> asked;
  size_t asks = 0;
};

struct RemoteProgram {
  RemoteProgram(RemoteBackend& owner, const tenon_graph& graph) : backend(owner), operands(graph) {}

  RemoteBackend& backend;
  OperandLayout operands;
  ConstantLeases constants;
  RemoteHandle handle = 0;
  std::vector<StepDescription> steps;
  mutable std::atomic<nanoseconds::rep> last_run_ns{0};
};

struct RemoteRunner {
  Helper& helper;
  RemoteHandle handle;
};

RemoteBackend& remote(tenon_backend* backend) {
  return *reinterpret_cast<RemoteBackend*>(backend);
}

const RemoteProgram& remote(const tenon_program* program) {
  return *reinterpret_cast<const RemoteProgram*>(program);
}

const RemoteRunner& remote(const tenon_runner* runner) {
  return *reinterpret_cast<const RemoteRunner*>(runner);
}

template <typename Body>
tenon_status guarded(const tenon_host* host, const Body& body) {
  return catch_errors(body, [host](const char* message) { host->fail(host, message); });
}

std::vector<StepDescription> get_steps(Channel& channel, uint32_t node_count) {
  std::vector<StepDescription> steps;
  for (const auto count = channel.get<uint64_t>(); steps.size() < count;) {
    steps.push_back({channel.get_text(), channel.get<DType>(), channel.get_list<uint32_t>()});
    channel.require(
        std::ranges::all_of(steps.back().nodes, [&](uint32_t node) { return node < node_count; }));
  }
  return steps;
}

/// For compile, reshape, which has `from`, and import_program, which has `exported`.
tenon_status make_program(Message request, const tenon_host* host, RemoteBackend& backend,
                          const tenon_partition& partition, tenon_compiled* result,
                          RemoteHandle from = 0, std::string_view exported = {}) {
  return guarded(host, [&] {
    IsolatedCompileServices& services = *IsolatedCompileServices::of(host);
    auto program = std::make_unique<RemoteProgram>(backend, *partition.graph);
    HelperCall call(backend.helper, request, host);
    Channel& channel = call.channel();
    program->constants = backend.graphs.send(channel, *partition.graph);
    channel.put(partition.fuse);
    channel.put(services.has_cache());
    channel.put(services.saved_packings());
    channel.put(from);
    channel.put_text(exported);
    call.complete();

    program->handle = channel.get<RemoteHandle>();
    const auto workspace_bytes = channel.get<uint64_t>();
    channel.require(workspace_bytes <= kLargestWorkspace);
    program->steps = get_steps(channel, partition.graph->node_count);
    for (auto count = channel.get<uint64_t>(); count != 0; --count) {
      services.note_remote(PackingDescription(channel).packing());
    }
    // The workspace is the helper's. The app's arena has room for it all the same, which is never
    // touched, so that reports count it as they would in this process.
    result->workspace_bytes = backend.has_buffers ? 0 : workspace_bytes;
    result->program = reinterpret_cast<tenon_program*>(program.release());
  });
}

tenon_status compile(const tenon_host* host, tenon_backend* backend,
                     const tenon_partition* partition, tenon_compiled* result) {
  return make_program(Message::Compile, host, remote(backend), *partition, result);
}

tenon_status reshape(const tenon_host* host, tenon_backend* backend, const tenon_program* from,
                     const tenon_partition* partition, tenon_compiled* result) {
  return make_program(Message::Reshape, host, remote(backend), *partition, result,
                      remote(from).handle);
}

tenon_status import_program(const tenon_host* host, tenon_backend* backend,
                            const tenon_partition* partition, const void* data, size_t bytes,
                            tenon_compiled* result) {
  return make_program(Message::ImportProgram, host, remote(backend), *partition, result, 0,
                      {static_cast<const char*>(data), bytes});
}

tenon_status export_program(const tenon_host* host, const tenon_program* program,
                            void (*write)(void*, const void*, size_t), void* context) {
  return guarded(host, [&] {
    HelperCall call(remote(program).backend.helper, Message::ExportProgram, host);
    call.channel().put(remote(program).handle);
    call.complete();
    const std::string bytes = call.channel().get_text();
    write(context, bytes.data(), bytes.size());
  });
}

void describe(const tenon_program* program, void (*add)(void*, const tenon_step*), void* context) {
  for (const StepDescription& known : remote(program).steps) {
    const tenon_step step{sizeof step, static_cast<tenon_dtype>(known.precision),
                          known.kernel.c_str(), known.nodes.data(),
                          static_cast<uint32_t>(known.nodes.size())};
    add(context, &step);
  }
}

tenon_status create_runner(const tenon_host* host, const tenon_program* program,
                           tenon_runner** runner) {
  return guarded(host, [&] {
    Helper& helper = remote(program).backend.helper;
    HelperCall call(helper, Message::CreateRunner, host);
    call.channel().put(remote(program).handle);
    call.complete();
    *runner = reinterpret_cast<tenon_runner*>(
        new RemoteRunner{helper, call.channel().get<RemoteHandle>()});
  });
}

/// Waking a thread takes 100 µs or more on some hosts. So a caller with a core to spare spins round
/// the time at which the last run ended, and any other only until workers could arrive.
void plan_wait(HelperCall& call, const RemoteProgram& program) {
  using namespace std::chrono_literals;
  const RemoteBackend& backend = program.backend;
  const nanoseconds last(program.last_run_ns.load(std::memory_order_relaxed));
  if (call.concurrency() * (backend.threads + 1) <= backend.cores) {
    const nanoseconds delay = std::clamp<nanoseconds>(last, 2ms, 1h) - 2ms;
    call.spin_for(4ms, std::chrono::floor<std::chrono::milliseconds>(delay));
  } else {
    call.spin_for(last < 100us && backend.cores > 1 ? 100us : 0us);
  }
}

void copy(void* destination, const void* source, size_t bytes) {
  if (bytes != 0) {
    std::memcpy(destination, source, bytes);
  }
}

tenon_status run(const tenon_host* host, const tenon_run* request) {
  return guarded(host, [&] {
    const RemoteProgram& program = remote(request->program);
    HelperCall call(program.backend.helper, Message::Run, host);
    Channel& channel = call.channel();
    Mailbox& mailbox = channel.mailbox();
    // The helper wakes up while large inputs are copied.
    if (program.operands.bytes > (64 << 10) && program.backend.cores > 1) {
      mailbox.rouse();
    }
    mailbox.reserve_operands(program.operands.bytes);
    std::byte* const shared = mailbox.operands().data();
    const tenon_memory* input = request->inputs;
    for (const auto [offset, bytes] : program.operands.inputs) {
      copy(shared + offset, input++->data, bytes);
    }
    channel.put(program.handle);
    channel.put(request->runner != nullptr ? remote(request->runner).handle : 0);
    channel.put(uint64_t{mailbox.operands().size()});
    channel.put(host->profile != nullptr);
    plan_wait(call, program);
    call.complete();

    program.last_run_ns.store(channel.get<nanoseconds::rep>(), std::memory_order_relaxed);
    for (auto count = channel.get<uint64_t>(); count != 0; --count) {
      auto event = channel.get<tenon_event>();
      channel.require(host->profile != nullptr && event.size == sizeof event);
      host->profile(host, &event);
    }
    channel.require(channel.is_drained());
    const tenon_memory* output = request->outputs;
    for (const auto [offset, bytes] : program.operands.outputs) {
      copy(output++->data, shared + offset, bytes);
    }
  });
}

void destroy_runner(tenon_runner* runner) {
  const std::unique_ptr<const RemoteRunner> owned(&remote(runner));
  owned->helper.release(Message::DestroyRunner, owned->handle);
}

void destroy_program(tenon_program* program) {
  const std::unique_ptr<const RemoteProgram> owned(&remote(program));
  owned->backend.helper.release(Message::DestroyProgram, owned->handle);
}

void close(tenon_backend* backend) {
  const std::unique_ptr<RemoteBackend> owned(&remote(backend));
  owned->helper.release(Message::Close);
}

}  // namespace

tenon_backend* make_isolated_backend(Helper& helper, bool has_buffers, uint32_t threads,
                                     uint32_t cores) {
  return reinterpret_cast<tenon_backend*>(new RemoteBackend{helper, has_buffers, threads, cores});
}

void add_isolated_calls(tenon_plugin& table, uint32_t abilities) {
  table.close = close;
  table.compile = compile;
  table.run = run;
  table.destroy_program = destroy_program;
  table.describe = (abilities & kHasDescribe) != 0 ? describe : nullptr;
  table.reshape = (abilities & kHasReshape) != 0 ? reshape : nullptr;
  if ((abilities & kHasRunners) != 0) {
    table.create_runner = create_runner;
    table.destroy_runner = destroy_runner;
  }
  if ((abilities & kHasExport) != 0) {
    table.export_program = export_program;
    table.import_program = import_program;
  }
}

tenon_status ask_isolated(const tenon_host* host, tenon_backend* backend, const tenon_graph& graph,
                          std::span<const uint32_t> nodes, std::vector<Answer>& answers) {
  return guarded(host, [&] {
    RemoteBackend& self = remote(backend);
    HelperCall call(self.helper, Message::Supports, host);
    Channel& channel = call.channel();
    self.asked[self.asks++ % self.asked.size()] = self.graphs.send(channel, graph);
    channel.put_list(nodes.data(), nodes.size());
    call.complete();
    std::vector<Answer> given(nodes.size());
    for (Answer& answer : given) {
      if (channel.get<bool>()) {
        answer.refusal = channel.get_text();
      }
      const auto cost_us = channel.get<float>();
      answer.cost_us = std::isfinite(cost_us) && cost_us > 0 ? cost_us : 0;
    }
    answers = std::move(given);
  });
}

}  // namespace tenon::core
