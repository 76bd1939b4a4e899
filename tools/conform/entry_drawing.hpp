#pragma once

#include "catalogue.hpp"
#include "generator.hpp"

namespace tenon::conform {

/// Draws until the case meets the entry's aim, and suits its check.
Case draw_entry(core::Evaluator& reference, const Entry& entry, uint64_t seed,
                bool needs_several_sizes);

}  // namespace tenon::conform
