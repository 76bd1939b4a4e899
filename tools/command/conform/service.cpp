#include "tools/command/conform/service.hpp"

#include <cerrno>
#include <cstdlib>
#include <optional>

#include <sys/socket.h>
#include <unistd.h>

#include "tools/command/json.hpp"

namespace tenon::tools {
namespace {

/// Short enough that two of them fit in an answer, even if JSON spells each byte as six.
std::string shortened(const std::string& text) {
  constexpr size_t kMost = kLongestAnswer / 16;
  return text.size() <= kMost ? text : text.substr(0, kMost) + "...";
}

Json json_of(const conform::Identity& identity) {
  Json units = Json::object({});
  for (const auto& [dtype, unit] : identity.tolerances) {
    units = units.with({{dtype.c_str(), unit}});
  }
  const Json tolerances = Json::object({{"units", units},
                                        {"margin", identity.margin},
                                        {"quantized_levels", identity.quantized_levels}});
  return Json::object({{"name", identity.name},
                       {"version", identity.version},
                       {"device", identity.device},
                       {"driver", identity.driver},
                       {"arithmetic", identity.arithmetic},
                       {"finite_only", identity.is_finite_only},
                       {"tolerances", tolerances}});
}

Json json_of(const conform::Finding& finding) {
  return Json::object({{"result", static_cast<int>(finding.result)},
                       {"fault", finding.fault},
                       {"detail", shortened(finding.detail)},
                       {"graph", shortened(finding.graph)}});
}

Json answer(const Request& request, const Assignment& assignment,
            std::optional<conform::Proctor>& proctor, std::atomic<bool>& is_own_work) {
  try {
    if (!proctor) {
      proctor.emplace(assignment.setup, is_own_work);
    }
    switch (request.kind) {
      case Request::Kind::Load:
        return json_of(proctor->open());
      case Request::Kind::Examine:
        return json_of(proctor->examine(assignment.entries[request.entry]));
      case Request::Kind::Rehearse:
        return json_of(proctor->rehearse(assignment.entries[request.entry]));
      default:
        proctor.reset();
        return Json::object({});
    }
  } catch (const std::exception& error) {
    return Json::object({{"error", shortened(error.what())}});
  }
}

}  // namespace

void serve(const Assignment& assignment, int socket, std::atomic<bool>& is_own_work) noexcept {
  std::optional<conform::Proctor> proctor;
  Request request{Request::Kind::Load};
  while (request.kind != Request::Kind::Unload) {
    // A driver's signals may interrupt either call.
    if (TEMP_FAILURE_RETRY(recv(socket, &request, sizeof request, 0)) != sizeof request) {
      _exit(1);
    }
    const std::string text = answer(request, assignment, proctor, is_own_work).dump();
    if (TEMP_FAILURE_RETRY(send(socket, text.data(), text.size(), MSG_NOSIGNAL)) < 0) {
      _exit(1);
    }
  }
  // A library that cannot be unloaded runs its destructors only now.
  std::exit(0);
}

}  // namespace tenon::tools
