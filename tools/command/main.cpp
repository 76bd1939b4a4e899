#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <string_view>

#include <fcntl.h>
#include <unistd.h>

#include "tools/command/arguments.hpp"
#include "tools/command/console.hpp"

namespace tenon::tools {
namespace {

Outcome failure(const std::string& message, int status) {
  print_error(message);
  return {"", Json::object({{"error", message}}), status};
}

Outcome execute(int count, const char* const* arguments) {
  try {
    const Invocation invocation = parse_arguments(count, arguments);
    return invocation.command != nullptr ? invocation.command(invocation.settings)
                                         : invocation.answer;
  } catch (const UsageError& error) {
    return failure(error.what(), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return failure("out of memory", kFailure);
  } catch (const std::exception& error) {
    return failure(error.what(), kFailure);
  }
}

/// Returns a descriptor for standard output, and sends whatever plugins and drivers print there to
/// standard error instead, where it cannot spoil a report.
int reserve_standard_output() {
  const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return output;
}

}  // namespace
}  // namespace tenon::tools

int main(int count, char** arguments) {
  using namespace tenon::tools;

  const int output = reserve_standard_output();
  const bool as_json = std::ranges::count(std::span(arguments, static_cast<size_t>(count)),
                                          std::string_view("--json")) > 0;
  const Outcome outcome = execute(count, arguments);
  clear_progress();
  if (!write_fully(output, as_json ? outcome.json.dump() + "\n" : printable(outcome.text))) {
    print_error(std::string("cannot write to standard output: ") + std::strerror(errno));
    return kFailure;
  }
  return outcome.status;
}
