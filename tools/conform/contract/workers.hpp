#pragma once

#include <cstddef>
#include <cstdint>

#include "conditions.hpp"

namespace tenon::conform::contract {

using LoopBody = void (*)(void* context, size_t index, uint32_t worker);

/// As tenon_host.parallel_for. Every order is one that late or slow workers can bring about, as far
/// as a body can tell.
void run_loop(Order order, uint32_t workers, size_t count, LoopBody body, void* context);

}  // namespace tenon::conform::contract
