#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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
    const auto fill_bytes = [&](void* destination) { fill(static_cast<T*>(destination)); };
    return static_cast<const T*>(
        pack_bytes(constants, format, count * sizeof(T), 0, fill_bytes).data);
  }

  /// The same, with fill(void*), for a result in a buffer of this backend.
  template <typename Fill>
  tenon_memory pack_on_device(std::span<const Value> constants, const std::string& format,
                              uint64_t bytes, const Fill& fill) const {
    return pack_bytes(constants, format, bytes, 1, fill);
  }

  /// A constant's elements, whether or not the host has left them to be fetched.
  template <typename T = void>
  const T* fetch(const Value& constant, uint32_t flags = 0) const {
    const void* data = constant.data();
    if (data == nullptr && constant.count() != 0) {
      const tenon_status status = table_->fetch(table_, constant.constant_id(), flags, &data);
      if (status != TENON_OK) {
        throw Error(status, "cannot fetch the weights \"" + std::string(constant.name()) + "\"");
      }
    }
    return static_cast<const T*>(data);
  }

  bool has_cache() const { return table_->cache_load != nullptr; }

  /// The bytes are valid for the current call.
  std::optional<std::string_view> load_from_cache(const std::string& key) const {
    const void* data = nullptr;
    size_t bytes = 0;
    if (!has_cache() || table_->cache_load(table_, key.c_str(), &data, &bytes) == 0) {
      return std::nullopt;
    }
    return std::string_view(static_cast<const char*>(data), bytes);
  }

  void store_in_cache(const std::string& key, std::string_view bytes) const {
    if (has_cache()) {
      table_->cache_store(table_, key.c_str(), bytes.data(), bytes.size());
    }
  }

  /// These two do nothing if nobody is watching.
  void progress(const char* task, uint64_t done, uint64_t total) const {
    if (table_->progress != nullptr) {
      table_->progress(table_, task, done, total);
    }
  }

  void profile(uint32_t kind, uint32_t step, uint64_t start_ns, uint64_t duration_ns) const {
    if (table_->profile != nullptr) {
      const tenon_event event{sizeof(tenon_event), kind, step, start_ns, duration_ns};
      table_->profile(table_, &event);
    }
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
  template <typename Fill>
  tenon_memory pack_bytes(std::span<const Value> constants, const std::string& format,
                          uint64_t bytes, uint32_t on_device, const Fill& fill) const {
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
    packing.bytes = bytes;
    packing.on_device = on_device;
    packing.context = &context;
    packing.fill = [](void* opaque, void* destination) {
      auto& self = *static_cast<Context*>(opaque);
      return catch_errors([&] { self.fill(destination); },
                          [&](const char* message) { self.failure = message; });
    };
    tenon_memory result{};
    if (const tenon_status status = table_->pack(table_, &packing, &result); status != TENON_OK) {
      throw Error(status, context.failure);
    }
    return result;
  }

  const tenon_host* table_;
};

}  // namespace tenon::sdk
