#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::core {

/// One placement that was considered.
struct Contender {
  std::vector<uint32_t> nodes;  ///< How many each backend gets.
  double predicted_us = 0;
  double measured_us = 0;  ///< 0 if it was not run.
  std::string failure;     ///< Empty unless it could not be run.
};

/// Where `auto` puts the nodes of one stage, for sizes that make about the same work, and why.
struct Decision {
  enum class Basis : uint8_t { Costs, Measured, Remembered };

  Basis basis = Basis::Costs;
  std::vector<uint32_t> first_backends;  ///< As PlanMaker::make takes them.
  std::vector<Contender> contenders;
  size_t winner = 0;
};

/// For the cache. Failures are not kept.
std::string serialize(const Decision& decision);

/// Nothing unless the bytes are a decision for that many subjects and backends.
std::optional<Decision> parse_decision(std::string_view bytes, size_t subjects, size_t backends);

}  // namespace tenon::core
