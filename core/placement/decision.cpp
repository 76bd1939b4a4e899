// Whole numbers, each followed by a space: the first backends, the winner, and for each contender
// its nodes and its two times in nanoseconds.
#include "placement/decision.hpp"

#include <algorithm>
#include <charconv>
#include <span>

namespace tenon::core {
namespace {

std::optional<std::vector<uint64_t>> parse_numbers(std::string_view text) {
  std::vector<uint64_t> numbers;
  const char* end = text.data() + text.size();
  for (const char* next = text.data(); next != end; ++next) {
    const auto [last, error] = std::from_chars(next, end, numbers.emplace_back());
    if (error != std::errc() || last == end) {
      return std::nullopt;
    }
    next = last;
  }
  return numbers;
}

}  // namespace

std::string serialize(const Decision& decision) {
  constexpr double kLongestUs = 1e15;
  std::string text;
  const auto add = [&](uint64_t number) { text.append(std::to_string(number)).push_back(' '); };
  std::ranges::for_each(decision.first_backends, add);
  add(decision.winner);
  for (const Contender& contender : decision.contenders) {
    std::ranges::for_each(contender.nodes, add);
    for (const double us : {contender.predicted_us, contender.measured_us}) {
      add(static_cast<uint64_t>(std::min(us, kLongestUs) * 1000));
    }
  }
  return text;
}

std::optional<Decision> parse_decision(std::string_view bytes, size_t subjects, size_t backends) {
  const std::optional<std::vector<uint64_t>> numbers = parse_numbers(bytes);
  if (!numbers || numbers->size() <= subjects) {
    return std::nullopt;
  }
  const std::span first_backends = std::span(*numbers).first(subjects);
  Decision decision{Decision::Basis::Remembered,
                    {first_backends.begin(), first_backends.end()},
                    {},
                    (*numbers)[subjects]};
  std::span rest = std::span(*numbers).subspan(subjects + 1);
  for (; rest.size() >= backends + 2; rest = rest.subspan(backends + 2)) {
    const std::span nodes = rest.first(backends);
    decision.contenders.push_back({{nodes.begin(), nodes.end()},
                                   static_cast<double>(rest[backends]) / 1000,
                                   static_cast<double>(rest[backends + 1]) / 1000});
  }
  const auto exists = [&](uint64_t backend) { return backend < backends; };
  const bool is_valid = rest.empty() && decision.winner < decision.contenders.size() &&
                        std::ranges::all_of(first_backends, exists);
  return is_valid ? std::optional(std::move(decision)) : std::nullopt;
}

}  // namespace tenon::core
