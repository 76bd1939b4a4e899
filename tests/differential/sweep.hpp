// Which cases a test draws. By default it is a few seeds of each kind. Two settings change that:
//
//   TENON_SEEDS=1000:3000   the seeds from 1000 up to 3000
//   TENON_KIND=Conv         only this operator or pattern, or `graph`
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>

#include "conform/judge.hpp"

namespace tenon::conform {

inline core::Evaluator& reference() {
  static const auto kReference = open_reference();
  return *kReference;
}

/// Whether a setting has replaced the default cases, whose coverage tests then cannot count on.
inline bool is_custom_sweep() {
  return std::getenv("TENON_SEEDS") != nullptr || std::getenv("TENON_KIND") != nullptr;
}

inline void for_each_seed(std::string_view kind, uint64_t count,
                          const std::function<void(uint64_t)>& body) {
  if (const char* only = std::getenv("TENON_KIND"); only != nullptr && only != kind) {
    return;
  }
  uint64_t first = 0;
  uint64_t end = count;
  if (const char* setting = std::getenv("TENON_SEEDS")) {
    std::string_view range = setting;
    first = std::stoull(std::string(take_until(range, ':')));
    end = range.empty() ? first + 1 : std::stoull(std::string(range));
  }
  for (uint64_t seed = first; seed < end; ++seed) {
    body(seed);
  }
}

using CaseBody = std::function<void(const Judge&)>;

inline void for_each_node(uint64_t seeds, const CaseBody& body) {
  for (const OperatorDeclaration& declaration : kOperators) {
    for_each_seed(declaration.name, seeds, [&](uint64_t seed) {
      body(Judge(reference(), draw_node(reference(), declaration.op, seed)));
    });
  }
}

inline void for_each_graph(uint64_t seeds, const CaseBody& body) {
  for_each_seed("graph", seeds,
                [&](uint64_t seed) { body(Judge(reference(), draw_graph(reference(), seed))); });
}

inline void for_each_pattern(uint64_t seeds, const CaseBody& body) {
  for (const std::string_view name : pattern_names()) {
    for_each_seed(name, seeds, [&](uint64_t seed) {
      body(Judge(reference(), draw_pattern(reference(), name, seed)));
    });
  }
}

}  // namespace tenon::conform
