// Usage: exit_client MODEL BACKEND static|leaked|running
//
// Ends while a session is alive: in a static that was made before the driver started, never
// destroyed, or in a static with a run in flight.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <tenon/tenon.hpp>

namespace {

const std::vector<int64_t> kShape{1, 4, 8, 8};
const std::vector<float> kImage(4 * 8 * 8, 1);

std::unique_ptr<tenon::Session> session;
std::optional<tenon::DeviceTensor> output;
std::optional<tenon::Future> pending;

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    return 2;
  }
  tenon::Options options;
  options.set("backend", arguments[2]);
  session = std::make_unique<tenon::Session>(tenon::Model(arguments[1], options));
  session->keep_on_device(0);
  const tenon::TensorView image{kImage.data(), kShape};
  session->run({image});
  output = session->device_output(0);
  std::puts(output->backend());

  const std::string_view ending = arguments[3];
  if (ending == "running") {
    pending = session->submit({image});
  } else if (ending == "leaked") {
    [[maybe_unused]] const tenon::Session* leaked = session.release();
  }
  std::exit(0);
}
