#pragma once

#include <memory>
#include <span>

#include "choice.hpp"
#include "context.hpp"
#include "library.hpp"

namespace tenon::vulkan {

/// It lasts no longer than the host's call.
std::unique_ptr<gpu::Trial> make_trial(sdk::Host host, std::shared_ptr<Context> context,
                                       Library& library, std::span<const gpu::Storage> storage);

}  // namespace tenon::vulkan
