#include "tools/helper/server.hpp"

#include <cstdio>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "loader/backend.hpp"
#include "schedule/thread_team.hpp"
#include "tools/helper/compilation.hpp"

namespace tenon::helper {
namespace {

using core::HostCall;
using core::Message;

/// Each handler reads the whole request, calls the plugin, and only then begins its reply, since
/// the plugin's callbacks use the lane too.
class Server {
 public:
  Server(Lane& lane, HostedPlugin& hosted) : lane_(lane), hosted_(hosted) {}

  void handle(Message request) {
    const auto report = [&](const char* message) { failure_ = message; };
    const tenon_status status = catch_errors([&] { dispatch(request); }, report);
    if (status != TENON_OK) {
      lane_.start_reply(status > 0 && status < TENON_FAILED ? status : TENON_FAILED);
      lane_.put_text(failure_);
    }
    if (team_) {
      team_->dismiss();
    }
    lane_.allow_spinning(hosted_.usable_cores > 1);
  }

 private:
  void dispatch(Message request) {
    switch (request) {
      case Message::Load:
        return load();
      case Message::ListDevices:
        return list_devices();
      case Message::Open:
        return open();
      case Message::Supports:
        return answer();
      case Message::Compile:
      case Message::Reshape:
      case Message::ImportProgram:
        return make_program(request, hosted_, lane_, enlist());
      case Message::ExportProgram:
        return export_program();
      case Message::CreateRunner:
        return create_runner();
      case Message::Run:
        return run();
      default:
        return release(request);
    }
  }

  const tenon_plugin& table() const { return hosted_.table(); }

  core::CallContext enlist() {
    if (!team_) {
      team_.emplace(hosted_.processor.threads, hosted_.binding);
    }
    team_->enlist_caller();
    return {&*team_, &lane_.mailbox().is_cancelled(), nullptr};
  }

  void load() {
    hosted_.plugin.emplace(core::PluginLocation{lane_.get_text(), lane_.get_text(), nullptr});
    lane_.start_reply();
    lane_.put(table().abi_minor);
    lane_.put_text(table().name);
    lane_.put_text(table().version);
    lane_.put_text(table().build);
    lane_.put(table().device_class);
    lane_.put(table().capabilities);
    lane_.put(table().option_count);
    for (const tenon_option& option : hosted_.plugin->options()) {
      lane_.put_text(option.key);
      lane_.put_text(option.default_value);
      lane_.put_text(option.help);
      lane_.put(option.flags);
    }
    const auto flag = [](auto call, uint32_t ability) { return call != nullptr ? ability : 0; };
    lane_.put(flag(table().describe, core::kHasDescribe) |
              flag(table().reshape, core::kHasReshape) |
              flag(table().create_runner, core::kHasRunners) |
              flag(table().create_buffer, core::kHasBuffers) |
              flag(table().export_program, core::kHasExport));
  }

  void list_devices() {
    const std::vector<core::Device> devices = hosted_.plugin->devices(lane_.log());
    lane_.start_reply();
    lane_.put(uint64_t{devices.size()});
    for (const core::Device& device : devices) {
      lane_.put_text(device.name);
      lane_.put_text(device.driver);
      lane_.put(device.device_class);
      lane_.put(device.layout);
      lane_.put(device.precisions);
      lane_.put(device.traits);
    }
  }

  void open() {
    hosted_.processor = lane_.get<core::Processor>();
    // Not the app's: each process needs its own permission to use AMX.
    hosted_.processor.cpu.features = core::this_cpu().features;
    hosted_.binding = lane_.get<core::CoreSet>();
    hosted_.usable_cores = lane_.get<uint32_t>();
    auto config = make_versioned<tenon_config>();
    config.device = lane_.get<uint32_t>();
    config.precisions = lane_.get<uint32_t>();
    const std::string target = lane_.get_text();
    config.target = target.empty() ? nullptr : target.c_str();
    std::deque<std::string> values;
    std::vector<tenon_setting> settings;
    for (const tenon_option& option : hosted_.plugin->options()) {
      settings.push_back({option.key, values.emplace_back(lane_.get_text()).c_str()});
    }
    config.settings = settings.data();
    config.setting_count = static_cast<uint32_t>(settings.size());

    const HostCall& call =
        hosted_.opening_call.emplace(lane_.log(), hosted_.plugin->name(), hosted_.processor);
    call.check(table().open(call.table(), &config, &hosted_.backend));
    lane_.start_reply();
  }

  void answer() {
    const core::ReceivedGraph received(lane_, hosted_.constants);
    std::vector<core::Answer> answers;
    for (const uint32_t node : lane_.get_list<uint32_t>()) {
      const HostCall call = hosted_.host_call(lane_.log());
      auto given = make_versioned<tenon_answer>();
      const tenon_status status =
          table().supports(call.table(), hosted_.backend, &received.graph(), node, &given);
      call.check(status == TENON_DEVICE_LOST ? status : TENON_OK);
      answers.push_back(status == TENON_OK ? core::Answer{{}, given.cost_us}
                                           : core::Answer{call.message()});
    }
    lane_.start_reply();
    for (const auto& [refusal, cost_us] : answers) {
      lane_.put(refusal.has_value());
      if (refusal) {
        lane_.put_text(*refusal);
      }
      lane_.put(cost_us);
    }
  }

  void export_program() {
    const auto* program = get_object<const HostedProgram>(lane_);
    const HostCall call = hosted_.host_call(lane_.log());
    std::string bytes;
    call.check(core::export_bytes(table(), call, program->handle.get(), bytes));
    lane_.start_reply();
    lane_.put_text(bytes);
  }

  void create_runner() {
    const auto* program = get_object<const HostedProgram>(lane_);
    const HostCall call = hosted_.host_call(lane_.log());
    tenon_runner* runner = nullptr;
    call.check(table().create_runner(call.table(), program->handle.get(), &runner));
    lane_.start_reply();
    lane_.put(reinterpret_cast<core::RemoteHandle>(runner));
  }

  void run() {
    const auto start = std::chrono::steady_clock::now();
    const HostedProgram& program = *get_object<const HostedProgram>(lane_);
    auto request = make_versioned<tenon_run>();
    request.program = program.handle.get();
    request.runner = get_object<tenon_runner>(lane_);
    const auto shared_bytes = lane_.get<uint64_t>();
    const bool is_profiled = lane_.get<bool>();

    lane_.mailbox().reserve_operands(shared_bytes);
    operands_.clear();
    for (const auto* slots : {&program.operands.inputs, &program.operands.outputs}) {
      for (const core::OperandLayout::Slot& slot : *slots) {
        operands_.push_back({lane_.mailbox().operands().data() + slot.offset, nullptr, 0});
      }
    }
    request.inputs = operands_.data();
    request.outputs = operands_.data() + program.operands.inputs.size();
    if (workspace_ == nullptr) {
      workspace_ = &hosted_.add_workspace();
    }
    request.workspace = hosted_.reserve(*workspace_, lane_.log(), program.workspace_bytes);

    events_.clear();
    core::CallContext context = enlist();
    context.events = is_profiled ? &events_ : nullptr;
    const HostCall call = hosted_.host_call(lane_.log(), context);
    call.check(table().run(call.table(), &request));
    lane_.start_reply();
    lane_.put(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
    lane_.put_list(events_.data(), events_.size());
  }

  void release(Message request) {
    void* object = get_object<void>(lane_);
    if (request == Message::DestroyRunner) {
      table().destroy_runner(static_cast<tenon_runner*>(object));
    } else if (request == Message::DestroyProgram) {
      delete static_cast<HostedProgram*>(object);
    } else if (request == Message::Close) {
      hosted_.close();
    } else {
      lane_.require(request == Message::Unload);
      hosted_.plugin.reset();
      std::fflush(nullptr);  // The app kills this process next.
    }
    lane_.start_reply();
  }

  Lane& lane_;
  HostedPlugin& hosted_;
  std::optional<core::ThreadTeam> team_;
  Workspace* workspace_ = nullptr;
  std::vector<tenon_memory> operands_;
  std::vector<tenon_event> events_;
  std::string failure_;
};

}  // namespace

void serve(Lane& lane, HostedPlugin& hosted) {
  Server server(lane, hosted);
  for (Message request = lane.receive();; request = lane.exchange()) {
    server.handle(request);
  }
}

}  // namespace tenon::helper
