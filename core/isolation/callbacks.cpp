#include "isolation/callbacks.hpp"

#include <algorithm>
#include <string>

#include "graph/errors.hpp"
#include "isolation/graph_transfer.hpp"

namespace tenon::core {
namespace {

void show_progress(Channel& channel, const Log& log) {
  const std::string task = channel.get_text();
  const auto done = channel.get<uint64_t>();
  const auto total = channel.get<uint64_t>();
  channel.start(Message::Answer);
  if (log.is_watched()) {
    log.show_progress(task.c_str(), done, total);
  }
}

void load_from_cache(Channel& channel, const tenon_host& host) {
  const std::string key = channel.get_text();
  channel.start(Message::Answer);
  const void* data = nullptr;
  size_t bytes = 0;
  channel.put(host.cache_load(&host, key.c_str(), &data, &bytes) != 0);
  channel.put_text({static_cast<const char*>(data), bytes});
}

void store_in_cache(Channel& channel, const tenon_host& host) {
  const std::string key = channel.get_text();
  const std::string bytes = channel.get_text();
  channel.start(Message::Answer);
  host.cache_store(&host, key.c_str(), bytes.data(), bytes.size());
}

/// For a file that is being recorded, the helper sends the filled bytes along.
void find_packing(Channel& channel, IsolatedCompileServices& services) {
  const PackingDescription received(channel);
  std::string filled = channel.get_text();
  const bool is_recording = services.saved_packings() == SavedPackings::Recorded;
  tenon_packing packing = received.packing();
  channel.require(!is_recording || filled.size() == packing.bytes);
  packing.context = &filled;
  packing.fill = [](void* context, void* destination) -> tenon_status {
    std::ranges::copy(*static_cast<std::string*>(context), static_cast<char*>(destination));
    return TENON_OK;
  };
  channel.start(Message::Answer);

  std::optional<SharedBytes> found;
  std::string failure;
  channel.put(catch_errors([&] { found = services.find_saved(packing); },
                           [&](const char* message) { failure = message; }));
  channel.put_text(failure);
  const bool has_bytes = found && !is_recording;
  channel.put(has_bytes);
  if (has_bytes) {
    channel.put_bytes(found->view.data(), found->view.size());
  }
}

}  // namespace

IsolatedCompileServices* IsolatedCompileServices::of(const tenon_host* host) {
  return host != nullptr ? dynamic_cast<IsolatedCompileServices*>(HostCall::services_of(*host))
                         : nullptr;
}

void answer_callback(Channel& channel, Message callback, const tenon_host* host, const Log& log) {
  IsolatedCompileServices* services = IsolatedCompileServices::of(host);
  const bool has_cache = services != nullptr && services->has_cache();
  if (callback == Message::Progress) {
    show_progress(channel, log);
  } else if (callback == Message::CacheLoad && has_cache) {
    load_from_cache(channel, *host);
  } else if (callback == Message::CacheStore && has_cache) {
    store_in_cache(channel, *host);
  } else {
    channel.require(callback == Message::FindPacking && services != nullptr &&
                    services->saved_packings() != SavedPackings::None);
    find_packing(channel, *services);
  }
}

}  // namespace tenon::core
