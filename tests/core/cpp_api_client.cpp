// Gives each form of argument to `run`, `submit` and `trace`, and prints what comes back. The model
// takes three floats, x, and gives Relu(x) and whether each is nonzero.
#include <array>
#include <cmath>
#include <cstdio>

#include <tenon/tenon.hpp>

namespace {

/// Prints the first output or the error. A refused run first clears what the last call left.
template <typename Call>
void show(tenon::Session& session, const Call& call) {
  tenon_error_destroy(tenon_session_run(session.get(), nullptr, 0));
  try {
    call();
    const std::span<const float> y = session.output(0).elements<float>();
    std::printf("|%g %g %g", y[0], y[1], y[2]);
  } catch (const tenon::Error& error) {
    std::printf("|error %d", static_cast<int>(error.status()));
  }
}

// A macro, since no function can pass on a list in braces.
#define SHOW_ALL(...)                                         \
  std::printf("%s", #__VA_ARGS__);                            \
  show(session, [&] { session.run(__VA_ARGS__); });           \
  show(session, [&] { session.submit(__VA_ARGS__).wait(); }); \
  show(session, [&] { session.trace(__VA_ARGS__); });         \
  std::printf("\n")

void exercise(const tenon::Model& model) {
  tenon::Session session(model);
  const std::array<float, 3> x{-1, 2, 0};
  const std::array<int64_t, 1> shape{3};
  const tenon::TensorView view(x.data(), shape);
  const tenon_tensor plain = view;
  const tenon::DeviceTensor device = model.upload(view);
  const std::vector<tenon::TensorView> views{view};
  const std::array<tenon::InputView, 1> inputs{device};

  SHOW_ALL(view);
  SHOW_ALL({view});
  SHOW_ALL(plain);
  SHOW_ALL({x.data(), shape});
  SHOW_ALL(device);
  SHOW_ALL({device});
  SHOW_ALL({device, "x"});
  SHOW_ALL(inputs[0]);
  SHOW_ALL(inputs);
  SHOW_ALL(views);
  SHOW_ALL({views.data(), 1});
  SHOW_ALL({});
  SHOW_ALL({view, device});

  session.keep_on_device(1);
  const tenon::Future future = session.submit(device);
  std::printf("%s:", future.wait_for(HUGE_VAL) ? "ended" : "late");
  for (const bool is_nonzero : session.device_output(1).read<bool>()) {
    std::printf(" %s", is_nonzero ? "true" : "false");
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    return 2;
  }
  try {
    exercise(tenon::Model(argv[1], tenon::Options().set("backend", "reference")));
  } catch (const tenon::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
