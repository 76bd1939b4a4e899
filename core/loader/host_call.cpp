#include "loader/host_call.hpp"

#include <algorithm>

#include <tenon/sdk/versioned.hpp>

#include "graph/errors.hpp"
#include "memory/planner.hpp"
#include "schedule/thread_team.hpp"

namespace tenon::core {

/// No exception leaves these: the plugin may be written in C.
struct HostFunctions {
  static HostCall& call_of(const tenon_host* host) {
    return *static_cast<HostCall*>(host->context);
  }

  template <typename Body>
  static tenon_status guarded(const tenon_host* host, const Body& body) {
    return catch_errors(body, [host](const char* message) { fail(host, message); });
  }

  template <typename Body>
  static void best_effort(const Body& body) {
    catch_errors(body, [](const char* /*message*/) {});
  }

  static void fail(const tenon_host* host, const char* message) {
    best_effort([&] { call_of(host).message_ = message != nullptr ? message : ""; });
  }

  static void log(const tenon_host* host, uint32_t level, const char* message) {
    const HostCall& call = call_of(host);
    best_effort([&] { call.log_.write(level, fmt::format("{}: {}", call.plugin_, message)); });
  }

  static void parallel_for(const tenon_host* host, size_t count, ThreadTeam::Body body,
                           void* context) {
    if (ThreadTeam* team = call_of(host).context_.team) {
      team->parallel_for(count, body, context);
    } else {
      ThreadTeam(1).parallel_for(count, body, context);
    }
  }

  static tenon_status plan_memory(const tenon_host* host, const tenon_lifetime* blocks,
                                  size_t count, uint64_t* offsets, uint64_t* total_bytes) {
    return guarded(host, [&] {
      const MemoryPlan plan = core::plan_memory({blocks, count});
      std::ranges::copy(plan.offsets, offsets);
      *total_bytes = plan.bytes;
    });
  }

  static tenon_status pack(const tenon_host* host, const tenon_packing* packing,
                           tenon_memory* result) {
    return guarded(host, [&] {
      if (call_of(host).services_ == nullptr) {
        throw invalid("weights can be packed only while a program is being made");
      }
      *result = call_of(host).services_->pack(read_versioned(packing));
    });
  }

  static tenon_status fetch(const tenon_host* host, uint64_t id, uint32_t flags,
                            const void** data) {
    return guarded(host, [&] {
      if (call_of(host).services_ == nullptr) {
        throw invalid("weights can be fetched only while a program is being made");
      }
      *data = call_of(host).services_->fetch(id, flags);
    });
  }

  static uint32_t cache_load(const tenon_host* host, const char* key, const void** data,
                             size_t* bytes) {
    std::optional<std::string_view> found;
    best_effort([&] { found = call_of(host).services_->load(key); });
    *data = found ? found->data() : nullptr;
    *bytes = found ? found->size() : 0;
    return found ? 1 : 0;
  }

  static void cache_store(const tenon_host* host, const char* key, const void* data, size_t bytes) {
    best_effort(
        [&] { call_of(host).services_->store(key, {static_cast<const char*>(data), bytes}); });
  }

  static void progress(const tenon_host* host, const char* task, uint64_t done, uint64_t total) {
    const HostCall& call = call_of(host);
    best_effort([&] {
      call.log_.show_progress(fmt::format("{}: {}", call.plugin_, task).c_str(), done, total);
    });
  }

  static void profile(const tenon_host* host, const tenon_event* event) {
    best_effort([&] { call_of(host).context_.events->push_back(read_versioned(event)); });
  }

  static uint32_t cancelled(const tenon_host* host) {
    const std::atomic<bool>* flag = call_of(host).context_.is_cancelled;
    return flag != nullptr && flag->load(std::memory_order_relaxed) ? 1 : 0;
  }
};

const void* CompileServices::fetch(uint64_t id, uint32_t /*flags*/) {
  throw invalid("the constant {} came with its data, and cannot be fetched", id);
}

HostCall::HostCall(const Log& log, std::string_view plugin, const Processor& processor,
                   CallContext context, CompileServices* services)
    : table_(make_versioned<tenon_host>()),
      cpu_(processor.cpu),
      log_(log),
      plugin_(plugin),
      context_(context),
      services_(services) {
  table_.threads = processor.threads;
  table_.context = this;
  table_.cpu = &cpu_;
  table_.fail = HostFunctions::fail;
  table_.log = HostFunctions::log;
  table_.parallel_for = HostFunctions::parallel_for;
  table_.plan_memory = HostFunctions::plan_memory;
  table_.pack = HostFunctions::pack;
  table_.fetch = HostFunctions::fetch;
  table_.profile = context.events != nullptr ? HostFunctions::profile : nullptr;
  table_.cancelled = HostFunctions::cancelled;
  table_.progress = log.is_watched() ? HostFunctions::progress : nullptr;
  if (services != nullptr && services->has_cache()) {
    table_.cache_load = HostFunctions::cache_load;
    table_.cache_store = HostFunctions::cache_store;
  }
}

CompileServices* HostCall::services_of(const tenon_host& table) {
  return HostFunctions::call_of(&table).services_;
}

std::string HostCall::message() const {
  return message_.empty() ? "the plugin gave no reason" : message_;
}

void HostCall::check(tenon_status status) const {
  if (status != TENON_OK) {
    throw Error(status > 0 && status < TENON_FAILED ? status : TENON_FAILED, message());
  }
}

}  // namespace tenon::core
