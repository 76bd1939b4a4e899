#include "opened.hpp"

#include <atomic>
#include <cmath>
#include <span>
#include <utility>

namespace tenon::conform::contract {
namespace {

uint64_t next_id_offset() {
  static std::atomic<uint64_t> backends{0};
  return ++backends << 40U;
}

}  // namespace

Opened::Opened(core::Plugin plugin, const core::BackendConfig& config, size_t growth)
    : plugin_(std::move(plugin)),
      processor_(config.processor),
      id_offset_(next_id_offset()),
      opening_(*this, "open", {.growth = growth}) {
  Grown<tenon_config> request(growth);
  request.known.device = config.device;
  request.known.precisions = config.precisions;
  request.known.setting_count = static_cast<uint32_t>(config.settings.size());
  request.known.settings = config.settings.data();
  request.known.target = config.target;
  tenon_backend* handle = nullptr;
  const tenon_status status = table().open(opening_.host(), &request.known, &handle);
  if (status == TENON_OK) {
    handle_.reset(handle, table().close);
  }
  opening_.finish(status);
}

std::optional<std::string> Opened::ask(GraphCopy& lent, uint32_t node, size_t growth) const {
  Call call(*this, "supports", {.growth = growth});
  Blank<tenon_answer> answer(growth);
  const tenon_status status =
      table().supports(call.host(), handle(), &lent.graph(), node, answer.get());
  lent.revoke();
  answer.verify("tenon_answer");
  try {
    call.finish(status);
  } catch (const Fault& found) {
    if (found.status() != TENON_UNSUPPORTED) {
      throw;
    }
    return call.message();
  }
  if (const float cost = answer.get()->cost_us; !std::isfinite(cost) || cost < 0) {
    throw fault("bad-report", "supports gave a cost of {} us; give 0 if it is unknown", cost);
  }
  return std::nullopt;
}

std::shared_ptr<tenon_buffer> Opened::create_buffer(uint64_t bytes) const {
  Call call(*this, "create_buffer");
  tenon_buffer* buffer = nullptr;
  call.finish(table().create_buffer(call.host(), handle(), bytes, &buffer));
  return {buffer, table().destroy_buffer};
}

void Opened::write_buffer(tenon_buffer* buffer, uint64_t offset, std::string_view bytes) const {
  Call call(*this, "write_buffer");
  call.finish(table().write_buffer(call.host(), buffer, offset, bytes.data(), bytes.size()));
}

std::string Opened::read_buffer(tenon_buffer* buffer, uint64_t offset, size_t bytes) const {
  Call call(*this, "read_buffer");
  std::string contents(bytes, '\0');
  call.finish(table().read_buffer(call.host(), buffer, offset, contents.data(), bytes));
  return contents;
}

std::shared_ptr<const Region> Opened::pack(const tenon_packing& packing,
                                           const std::function<void(void*)>& fill,
                                           Entries* saved) const {
  const std::string label = fmt::format("the packing \"{}\"", packing.format);
  if (packing.on_device != 0 && !has_buffers()) {
    throw fault("host-misuse", "it wants {} on the device, but has no create_buffer", label);
  }
  std::string key = fmt::format("{} {} {}", label, packing.bytes, packing.on_device);
  for (const uint64_t id : std::span(packing.constant_ids, packing.constant_count)) {
    key += fmt::format(" {}", id - id_offset_);
  }

  std::string contents;
  if (saved != nullptr && saved->contains(key)) {
    contents = saved->at(key);
  } else {
    Region staging(label, packing.bytes, TENON_ALIGNMENT, {});
    staging.poison(0);
    fill(staging.memory().data);
    contents = staging.inspect();
  }
  if (saved != nullptr) {
    saved->emplace(key, contents);
  }

  std::erase_if(packings_, [](const auto& entry) { return entry.second.expired(); });
  if (std::shared_ptr<const Region> known = packings_[key].lock()) {
    if (known->inspect() != contents) {
      throw fault("packing-clash",
                  "{} was filled in two ways from the same constants; its format must spell out "
                  "all that `fill` depends on",
                  label);
    }
    return known;
  }
  const Siting siting{packing.on_device != 0 ? this : nullptr, true};
  const auto made = std::make_shared<Region>(label, packing.bytes, TENON_ALIGNMENT, siting);
  made->seal(contents);
  packings_[key] = made;
  return made;
}

}  // namespace tenon::conform::contract
