#include "call.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#include <tenon/sdk/error.hpp>
#include <tenon/sdk/versioned.hpp>

#include "memory/planner.hpp"
#include "opened.hpp"
#include "workers.hpp"

namespace tenon::conform::contract {
namespace {

std::string status_name(tenon_status status) {
  constexpr std::array kNames{"OK",          "UNSUPPORTED", "INVALID",   "OUT_OF_MEMORY",
                              "DEVICE_LOST", "STALE_BLOB",  "CANCELLED", "FAILED"};
  return status >= 0 && status < std::ssize(kNames) ? fmt::format("TENON_{}", kNames[status])
                                                    : fmt::format("the status {}", status);
}

}  // namespace

struct HostFunctions {
  static Call& call_of(const tenon_host* host) { return *static_cast<Call*>(host->context); }

  /// Runs `body` if the plugin may call `function`. No exception leaves it.
  template <typename Body>
  static tenon_status serve(const tenon_host* host, const char* function, const Body& body) {
    Call& call = call_of(host);
    if (!call.admits(function)) {
      return TENON_INVALID;
    }
    const auto watched = [&] {
      try {
        body(call);
      } catch (const Fault& found) {
        call.note(found);
        throw;
      }
    };
    // As with the core, a function of the host that fails leaves a message for the call.
    return catch_errors(watched, [&](const char* message) { call.message_ = message; });
  }

  static void fail(const tenon_host* host, const char* message) {
    serve(host, "fail", [&](Call& call) { call.message_ = message != nullptr ? message : ""; });
  }

  static void log(const tenon_host* host, uint32_t /*level*/, const char* /*message*/) {
    if (const Call& call = call_of(host); std::strcmp(call.name_, "open") != 0) {
      call.admits("log", true);
    }
  }

  static void parallel_for(const tenon_host* host, size_t count, LoopBody body, void* context) {
    Call& call = call_of(host);
    const bool is_admitted = call.admits("parallel_for");
    const bool was_in_loop = call.is_in_loop_.exchange(true);
    call.pause();
    run_loop(is_admitted ? call.conditions_.order : Order::Plain, host->threads, count, body,
             context);
    call.pause();
    call.is_in_loop_ = was_in_loop;
  }

  static tenon_status plan_memory(const tenon_host* host, const tenon_lifetime* blocks,
                                  size_t count, uint64_t* offsets, uint64_t* total_bytes) {
    return serve(host, "plan_memory", [&](const Call& call) {
      if (call.fails_allocation()) {
        throw std::bad_alloc();
      }
      const core::MemoryPlan plan = core::plan_memory({blocks, count});
      std::ranges::copy(plan.offsets, offsets);
      *total_bytes = plan.bytes;
    });
  }

  static tenon_status pack(const tenon_host* host, const tenon_packing* offered,
                           tenon_memory* result) {
    return serve(host, "pack", [&](Call& call) {
      if (!call.makes_program_ || call.is_filling_) {
        throw fault("host-misuse", "it called pack during {}",
                    call.is_filling_ ? "a packing's fill" : call.name_);
      }
      const tenon_packing packing = read_versioned(offered);
      if (call.fails_allocation()) {
        call.refused_ = std::make_unique<Pages>(packing.bytes);
        call.refused_->forbid();
        *result = {call.refused_->data(), nullptr, 0};
        throw std::bad_alloc();
      }
      const auto fill = [&](void* destination) {
        call.is_filling_ = true;
        const tenon_status status = packing.fill(packing.context, destination);
        call.is_filling_ = false;
        if (status != TENON_OK) {
          throw Error(status, fmt::format("packing weights as {} failed", packing.format));
        }
      };
      call.packings_.push_back(call.backend_.pack(packing, fill, call.conditions_.saved_packings));
      *result = call.packings_.back()->memory();
    });
  }

  static uint32_t cache_load(const tenon_host* host, const char* key, const void** data,
                             size_t* bytes) {
    *data = nullptr;
    *bytes = 0;
    serve(host, "cache_load", [&](Call& call) {
      if (const std::optional<std::string> found = call.conditions_.cache->load(key)) {
        Region& entry = call.loaded_.emplace_back(fmt::format("the cache entry \"{}\"", key),
                                                  found->size(), 1, Siting{.is_flush = true});
        entry.seal(*found);
        *data = entry.memory().data;
        *bytes = found->size();
      }
    });
    return *data != nullptr ? 1 : 0;
  }

  static void cache_store(const tenon_host* host, const char* key, const void* data, size_t bytes) {
    serve(host, "cache_store", [&](const Call& call) {
      call.conditions_.cache->store(key, {static_cast<const char*>(data), bytes});
    });
  }

  static void profile(const tenon_host* host, const tenon_event* event) {
    serve(host, "profile", [&](Call& call) { call.events_.push_back(read_versioned(event)); });
  }

  static uint32_t cancelled(const tenon_host* host) {
    const Call& call = call_of(host);
    if (!call.admits("cancelled", true)) {
      return 0;
    }
    call.pause();
    Countdown* polls = call.conditions_.polls;
    const std::lock_guard lock(call.mutex_);
    return polls != nullptr && polls->occasions++ >= polls->strikes_at ? 1 : 0;
  }
};

Call::Call(const Opened& backend, const char* name, const Conditions& conditions,
           bool makes_program)
    : backend_(backend),
      name_(name),
      conditions_(conditions),
      makes_program_(makes_program),
      table_(conditions.growth),
      cpu_(conditions.growth) {
  const uint32_t cpu_size = cpu_.known.size;
  cpu_.known = backend.cpu();
  cpu_.known.size = cpu_size;
  tenon_host& table = table_.known;
  table.threads = backend.threads();
  table.context = this;
  table.cpu = &cpu_.known;
  table.fail = HostFunctions::fail;
  table.log = HostFunctions::log;
  table.parallel_for = HostFunctions::parallel_for;
  table.plan_memory = HostFunctions::plan_memory;
  table.pack = HostFunctions::pack;
  table.profile = conditions.is_profiled ? HostFunctions::profile : nullptr;
  table.cancelled = HostFunctions::cancelled;
  if (makes_program && conditions.cache != nullptr) {
    table.cache_load = HostFunctions::cache_load;
    table.cache_store = HostFunctions::cache_store;
  }
}

void Call::note(const Fault& found) const {
  const std::lock_guard lock(mutex_);
  if (!noted_) {
    noted_ = found;
  }
}

bool Call::admits(const char* function, bool is_for_bodies) const {
  if (is_over_) {
    note(fault("kept-pointer", "it called {} on the host of a call to {} that had returned",
               function, name_));
    return false;
  }
  if (!is_for_bodies && (is_in_loop_ || std::this_thread::get_id() != thread_)) {
    note(fault("host-misuse", "during {} it called {} from {}", name_, function,
               is_in_loop_ ? "the body of a parallel_for" : "a thread of its own"));
    return false;
  }
  return true;
}

bool Call::fails_allocation() const {
  Countdown* allocations = conditions_.allocations;
  return allocations != nullptr && allocations->occasions++ == allocations->strikes_at;
}

void Call::pause() const {
  if (conditions_.pauses) {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

void Call::verify() const {
  if (const std::lock_guard lock(mutex_); noted_) {
    throw Fault(*noted_);
  }
  if (refused_ && refused_->was_touched()) {
    throw fault("ignored-failure", "it used the result of a pack that had failed");
  }
  for (const std::shared_ptr<const Region>& packing : packings_) {
    packing->inspect();
  }
}

void Call::finish(tenon_status status) {
  is_over_ = true;
  for (const Region& entry : loaded_) {
    entry.inspect();
  }
  loaded_.clear();
  verify();
  if (status != TENON_OK && message_.empty()) {
    throw fault("no-message", "{} returned {} without passing a reason to tenon_host.fail", name_,
                status_name(status));
  }
  if (status != TENON_OK) {
    throw Fault("failed-call",
                fmt::format("{} returned {}: {}", name_, status_name(status), message_), status);
  }
}

}  // namespace tenon::conform::contract
