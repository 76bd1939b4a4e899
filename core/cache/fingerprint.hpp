#pragma once

#include <string>

#include "cache/section.hpp"

namespace tenon::core {

class Plugin;
struct BackendConfig;
struct Device;

BackendFingerprint make_fingerprint(const Plugin& plugin, const Device& device,
                                    const BackendConfig& config);

/// What goes before each of a plugin's own keys in the disk cache.
std::string disk_key_prefix(const std::string& plugin, const BackendFingerprint& fingerprint);

/// Whether it was made for an absent chip. It then names no device, and fits any.
bool is_for_target(const BackendFingerprint& fingerprint);

/// Whether one build of the plugin and of the core made both.
bool is_same_build(const BackendFingerprint& a, const BackendFingerprint& b);

/// Why what was saved does not fit the present backend, for a message; empty if it fits.
std::string describe_misfit(const BackendFingerprint& saved, const BackendFingerprint& present);

}  // namespace tenon::core
