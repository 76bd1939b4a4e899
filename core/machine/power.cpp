#include "machine/power.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "machine/affinity.hpp"
#include "machine/quota.hpp"

namespace tenon::core {
namespace {

#if defined(__aarch64__) || defined(__ANDROID__)
constexpr bool kIsPhoneOrBoard = true;
#else
constexpr bool kIsPhoneOrBoard = false;
#endif

/// A PC's scheduler is left alone, and so is a chip whose little cores are worth having.
PowerMode default_mode(const Machine& machine, uint32_t threads) {
  const size_t big_cores = (machine.topology.big() & machine.allowed).count();
  const bool fits_big_cores = big_cores != 0 && threads <= big_cores;
  return machine.is_phone_or_board && machine.topology.has_weak_cores() && fits_big_cores
             ? PowerMode::High
             : PowerMode::NoBind;
}

std::string why_no_cores(const Machine& machine, const CoreSet& cluster, std::string_view kind) {
  if ((machine.allowed & ~(machine.topology.big() | machine.topology.little())).any()) {
    return "the system does not say how fast its cores are";
  }
  if (cluster.none()) {
    return fmt::format("this processor has no {} cores", kind);
  }
  return fmt::format(
      "the {} cores ({}) are offline or outside this process's cpuset or affinity mask ({})", kind,
      spell_cores(cluster), spell_cores(machine.allowed));
}

/// For High and Low.
void choose_cluster(const Machine& machine, uint32_t threads, PowerPlan& plan) {
  const bool is_high = plan.mode == PowerMode::High;
  const CoreSet& cluster = is_high ? machine.topology.big() : machine.topology.little();
  const std::string_view kind = is_high ? "big" : "little";
  if ((cluster & machine.allowed).none()) {
    plan.warnings.push_back(fmt::format("the power mode {} falls back to no-bind: {}",
                                        name_of(plan.mode), why_no_cores(machine, cluster, kind)));
    plan.mode = PowerMode::NoBind;
  } else {
    plan.cores &= cluster;
  }
  if (plan.cores != machine.allowed && threads > plan.cores.count()) {
    plan.warnings.push_back(fmt::format(
        "{} threads were asked for, but the power mode {} has {} cores for only {}; the mode full "
        "uses both kinds",
        threads, name_of(plan.mode), kind, plan.cores.count()));
  }
}

void choose_threads(const Machine& machine, uint32_t threads, PowerPlan& plan) {
  const auto cores = static_cast<uint32_t>(plan.cores.count());
  plan.threads = std::min({threads != 0 ? threads : cores, cores, machine.pool_threads});
  const bool cluster_is_limit = plan.cores != machine.allowed && plan.threads == cores;
  if (threads > plan.threads && !cluster_is_limit) {
    plan.warnings.push_back(
        fmt::format("{} threads were asked for, but only {} can run here", threads, plan.threads));
  }

  // Rounded down: workers spin between loops, so one for a part of a core would stall them all.
  const double paid_for = machine.quota ? std::max(1.0, std::floor(*machine.quota)) : cores;
  if (plan.threads > paid_for && threads == 0) {
    plan.threads = static_cast<uint32_t>(paid_for);
  } else if (plan.threads > paid_for) {
    plan.warnings.push_back(fmt::format(
        "{} threads exceed this process's CPU quota of {:.3g} cores, so runs may be throttled",
        plan.threads, machine.quota.value_or(0)));
  }
}

}  // namespace

Machine read_machine(const std::string& root, uint32_t pool_threads) {
  CoreSet allowed = cores_of_this_process();
  if (allowed.none()) {
    allowed = parse_cores(fmt::format("0-{}", pool_threads - 1));
  }
  return {allowed, Topology(root, allowed), read_cpu_quota(root), pool_threads, kIsPhoneOrBoard};
}

PowerPlan plan_power(const Machine& machine, PowerMode requested, uint32_t threads) {
  PowerPlan plan;
  plan.requested = requested;
  plan.mode = requested == PowerMode::Auto ? default_mode(machine, threads) : requested;
  plan.cores = machine.allowed;
  if (plan.mode == PowerMode::High || plan.mode == PowerMode::Low) {
    choose_cluster(machine, threads, plan);
  }
  choose_threads(machine, threads, plan);

  // Full fills the big cores first, and that is also where the system puts busy threads.
  const CoreSet big = plan.cores & machine.topology.big();
  const CoreSet busy = plan.threads <= big.count() ? big : plan.cores;
  if (plan.mode == PowerMode::Full) {
    plan.cores = busy;
  }
  plan.caches = machine.topology.caches(busy);
  return plan;
}

}  // namespace tenon::core
