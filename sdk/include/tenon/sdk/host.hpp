#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <tenon/plugin.h>
#include <tenon/sdk/error.hpp>
#include <tenon/sdk/graph.hpp>
#include <tenon/sdk/versioned.hpp>

namespace tenon::sdk {

/// The host's services. Valid for the call that it was passed to.
class Host {
 public:
  explicit Host(const tenon_host* table) : table_(table) {}

  const tenon_host& table() const { return *table_; }
  uint32_t threads() const { return table_->threads; }
  tenon_cpu cpu() const { return read_versioned(table_->cpu); }
  bool cancelled() const { return table_->cancelled(table_) != 0; }

  void log(uint32_t level, const std::string& message) const {
    table_->log(table_, level, message.c_str());
  }

  /// Calls body(index, worker) for each index below `count`. The body must not throw.
  template <typename Body>
  void parallel_for(size_t count, const Body& body) const {
    const auto call = [](void* context, size_t index, uint32_t worker) noexcept {
      (*static_cast<const Body*>(context))(index, worker);
    };
    table_->parallel_for(table_, count, call, const_cast<Body*>(&body));
  }

  /// Returns `count` elements derived from `constants`, shared with every program that asks for the
  /// same. fill(T*) writes them over zeros, and runs only if the store lacks them. `format` spells
  /// out all else that the result depends on, shapes included.
  template <typename T, typename Fill>
  const T* pack(std::span<const Value> constants, const std::string& format, size_t count,
                const Fill& fill) const {
    std::vector<uint64_t> ids;
    ids.reserve(constants.size());
    for (const Value& constant : constants) {
      ids.push_back(constant.constant_id());
    }
    struct Context {
      const Fill& fill;
      std::string failure;
    } context{fill, "cannot store the packed weights " + format};

    auto packing = make_versioned<tenon_packing>();
    packing.constant_count = static_cast<uint32_t>(ids.size());
    packing.constant_ids = ids.data();
    packing.format = format.c_str();
    packing.bytes = count * sizeof(T);
    packing.context = &context;
    packing.fill = [](void* opaque, void* destination) {
      auto& self = *static_cast<Context*>(opaque);
      return catch_errors([&] { self.fill(static_cast<T*>(destination)); },
                          [&](const char* message) { self.failure = message; });
    };
    tenon_memory result{};
    if (const tenon_status status = table_->pack(table_, &packing, &result); status != TENON_OK) {
      throw Error(status, context.failure);
    }
    return static_cast<const T*>(result.data);
  }

  /// Fills `offsets` with a place for each block, and returns the bytes that they span.
  uint64_t plan_memory(std::span<const tenon_lifetime> blocks, std::span<uint64_t> offsets) const {
    uint64_t total = 0;
    const tenon_status status =
        table_->plan_memory(table_, blocks.data(), blocks.size(), offsets.data(), &total);
    if (status != TENON_OK) {
      throw Error(status, "the partition's values do not fit in memory");
    }
    return total;
  }

 private:
  const tenon_host* table_;
};

}  // namespace tenon::sdk
