#pragma once

#include <memory>
#include <span>

#include "choice.hpp"
#include "library.hpp"

namespace tenon::opencl {

/// The library and the storage must outlive it.
std::unique_ptr<gpu::Trial> make_trial(std::shared_ptr<const Context> context,
                                       const Library& library,
                                       std::span<const gpu::Storage> storage);

}  // namespace tenon::opencl
