// Device tensors, and the runs that are submitted with them.
#include <atomic>
#include <cmath>
#include <thread>

#include <doctest/doctest.h>

#include "schedule/run_thread.hpp"
#include "tests/core/proxy_plugin.hpp"

namespace tenon::core::test {
namespace {

using Ref = DeviceTensor::Ref;

struct DeviceProxy : Proxy {
  DeviceProxy() {
    act_as_device();
    table.capabilities |= TENON_CAN_SHARE_BUFFERS;
  }
};

Graph single(Op op) {
  Net net;
  return net.done({net.op(op, {net.in({-1})})});
}

tenon_input given(const Tensor& tensor) {
  return {{nullptr, tensor.data(), tensor.extents().data(),
           static_cast<int32_t>(tensor.extents().size()), static_cast<tenon_dtype>(tensor.dtype())},
          nullptr};
}

tenon_input given(const Ref& tensor, const char* name = nullptr) {
  return {{.name = name}, tensor->handle()};
}

Ref upload(const Runner& runner, const Tensor& tensor) {
  return DeviceTensor::upload(runner.model->backends()[0], given(tensor).tensor);
}

Floats read(const Ref& tensor) {
  Floats values(tensor->bytes() / sizeof(float));
  tensor->read(values.data());
  return values;
}

void run(Runner& runner, std::initializer_list<tenon_input> inputs) {
  runner.session.run_inputs(inputs);
}

/// Returns the first output, which it keeps.
Ref run_kept(Runner& runner, std::initializer_list<tenon_input> inputs) {
  runner.session.keep(0, Keeping::OnDevice);
  run(runner, inputs);
  return runner.session.device_output(0);
}

std::shared_ptr<const Completion> submit(Runner& runner, const tenon_input& input) {
  return runner.session.submit({&input, 1});
}

TEST_CASE("a device tensor passes between models in place, or else through the host") {
  DeviceProxy proxy;
  proxy.devices = 2;
  Options options = Proxy::options();
  bool is_in_place = false;
  SUBCASE("the same device") {
    is_in_place = true;
  }
  SUBCASE("another device") {
    options = Proxy::options({{"backend", "proxy"}, {"device", "1"}});
  }
  SUBCASE("a plugin that does not share buffers") {
    proxy.table.capabilities = 0;
  }
  SUBCASE("a CPU") {
    options.set("backend", "reference");
  }
  Runner first(single(Op::Abs), Proxy::options());
  Runner second(single(Op::Neg), options);

  const Ref between = run_kept(first, {given(floats({2}, {1, -2}))});
  CHECK(between->is_on_device());
  CHECK(first.session.outputs()[0].data == nullptr);
  CHECK(first.extents(0) == Extents{2});
  CHECK(first.session.traffic().to_device_bytes == 8);
  CHECK(first.session.traffic().to_host_bytes == 0);

  const Ref result = run_kept(second, {given(between)});
  CHECK(proxy.buffer_reads == (is_in_place ? 0 : 1));
  CHECK(second.session.traffic().to_host_bytes == (is_in_place ? 0 : 8));
  CHECK(proxy.host_operands == (is_in_place || !result->is_on_device() ? 1 : 2));
  CHECK(read(result) == Floats{-1, -2});
}

TEST_CASE("inputs of both kinds are mixed, matched and checked alike") {
  DeviceProxy proxy;
  Net net;
  const ValueId a = net.in({2});
  Runner runner(net.done({net.op(Op::Sub, {a, net.in({2})})}), Proxy::options());
  const Tensor host = floats({2}, {1, 2});
  const Ref device = upload(runner, floats({2}, {10, 30}));
  run(runner, {given(device), given(host)});
  CHECK(runner.output(0) == Floats{9, 28});
  run(runner, {given(device, "input1"), given(host)});
  CHECK(runner.output(0) == Floats{-9, -28});
  CHECK(runner.run({host, host}) == Floats{0, 0});
  CHECK(proxy.buffer_reads == 0);

  const Ref longer = upload(runner, floats({3}, {1, 2, 3}));
  CHECK(failure_of([&] { run(runner, {given(longer), given(host)}); }) ==
        "input \"input0\" is 3 but the model takes 2");
  CHECK(mentions(failure_of([&] { runner.session.device_output(0); }), "no run has produced"));
  runner.run({host, host});
  CHECK(mentions(failure_of([&] { runner.session.device_output(0); }), "was not kept"));
  CHECK(mentions(failure_of([&] { runner.session.keep(1, Keeping::OnDevice); }), "no output 1"));
}

TEST_CASE("a device tensor outlasts later runs and its model, whose weights it does not keep") {
  DeviceProxy proxy;
  std::vector<Ref> results;
  {
    Runner runner(single(Op::Neg), Proxy::options());
    for (float x = 0; results.size() < 40; ++x) {
      results.push_back(run_kept(runner, {given(floats({1}, {x}))}));
    }
  }
  CHECK(proxy.live_backends == 1);
  CHECK(proxy.live_buffers == 40);
  for (size_t i = 0; i < results.size(); ++i) {
    CHECK(read(results[i]) == Floats{-static_cast<float>(i)});
  }
  results.clear();
  CHECK(proxy.live_backends == 0);
  CHECK(proxy.live_buffers == 0);
}

TEST_CASE("a session is fed its own output, in two buffers that take turns") {
  DeviceProxy proxy;
  proxy.table.capabilities = 0;
  Runner runner(single(Op::Neg), Proxy::options());
  Ref state = upload(runner, floats({2}, {1, -2}));
  int made_when_warm = 0;
  for (int i = 0; i < 9; ++i) {
    state = run_kept(runner, {given(state)});
    made_when_warm = i == 1 ? proxy.buffers_made : made_when_warm;
  }
  CHECK(proxy.buffers_made == made_when_warm);
  CHECK(proxy.host_operands + proxy.buffer_reads == 0);
  CHECK(read(state) == Floats{-1, 2});
}

TEST_CASE("a state that grows from nothing seldom needs a new buffer") {
  DeviceProxy proxy;
  Net net;
  const ValueId past = net.in({-1});
  Runner runner(
      net.done({net.op(Op::Concat, {past, net.in({16})}, {attribute::integer("axis", 0)})}),
      Proxy::options());
  Ref state = upload(runner, floats({0}, {}));
  Floats expected;
  for (int i = 0; i < 100; ++i) {
    const Floats token(16, static_cast<float>(i));
    expected.insert(expected.end(), token.begin(), token.end());
    state = run_kept(runner, {given(state), given(floats({16}, token))});
  }
  CHECK(proxy.buffers_made < 30);
  CHECK(proxy.buffer_reads == 0);
  CHECK(read(state) == expected);
}

TEST_CASE("any output can be kept, whoever makes it and whoever else reads it") {
  DeviceProxy proxy;
  proxy.declined = {Op::Abs};
  Net net;
  const ValueId x = net.in({2});
  const ValueId y = net.op(Op::Neg, {x});
  const ValueId z = net.op(Op::Abs, {y});
  Runner runner(net.done({y, y, z, x, net.number(7), net.op(Op::Add, {y, z})}), Proxy::options());
  const std::vector<Floats> expected{{-1, 2}, {-1, 2}, {1, 2}, {1, -2}, {7}, {0, 4}};
  const Ref input = upload(runner, floats({2}, {1, -2}));
  for (uint32_t kept = 0; kept < 1U << expected.size(); ++kept) {
    for (size_t i = 0; i < expected.size(); ++i) {
      runner.session.keep(i, (kept >> i & 1) != 0 ? Keeping::OnDevice : Keeping::No);
    }
    run(runner, {given(input)});
    for (size_t i = 0; i < expected.size(); ++i) {
      const bool is_kept = (kept >> i & 1) != 0;
      CHECK((is_kept ? read(runner.session.device_output(i)) : runner.output(i)) == expected[i]);
    }
  }
  CHECK(runner.session.device_output(0)->is_on_device());
  CHECK(runner.session.device_output(2)->backend().name() == "reference");
  CHECK(!runner.session.device_output(2)->is_on_device());
}

TEST_CASE("the core reads a size, a trip count or a carried value from a device") {
  DeviceProxy proxy;
  Net body;
  body.in({}, DType::Int64);
  const ValueId goes_on = body.in({}, DType::Bool);
  const ValueId carried = body.in({3});
  const ValueId doubled = body.op(Op::Add, {carried, carried});
  Net net;
  const ValueId x = net.in({3});
  const ValueId count = net.in({}, DType::Int64);
  const ValueId looped = net.add_loop({count, kNoValue, x}, 1, body.done({goes_on, doubled}))[0];
  const ValueId head =
      net.op(Op::Slice, {x},
             {attribute::integers("starts", {0}), attribute::integers("steps", {1}),
              attribute::integers("shape", net.integers(count))});
  Runner runner(net.done({looped, head}), Proxy::options());
  const Ref input = upload(runner, floats({3}, {1, 2, 3}));
  CHECK(read(run_kept(runner, {given(input), given(upload(runner, integers({}, {2})))})) ==
        Floats{4, 8, 12});
  CHECK(runner.output(1) == Floats{1, 2});
  CHECK(read(run_kept(runner, {given(input), given(upload(runner, integers({}, {0})))})) ==
        Floats{1, 2, 3});
}

/// The backend of each span in a traced run, all of which must be transfers that it is charged for.
Names transfers_of(Runner& runner, std::initializer_list<tenon_input> inputs) {
  Trace trace;
  runner.session.run_inputs(inputs, &trace);
  Names names;
  for (const TracedSpan& span : trace.spans) {
    CHECK(span.kind == TENON_EVENT_TRANSFER);
    CHECK(span.ms == trace.times[span.backend].transfer_ms);
    names.push_back(runner.model->backends()[span.backend].name());
  }
  return names;
}

TEST_CASE("a trace charges a device tensor's copy to the backend that reads it") {
  DeviceProxy proxy;
  proxy.devices = 2;
  Runner owner(single(Op::Neg), Proxy::options());
  Runner neighbour(single(Op::Neg), Proxy::options({{"backend", "proxy"}, {"device", "1"}}));
  Runner cpu(single(Op::Neg));
  const Ref input = upload(owner, floats({2}, {1, -2}));
  CHECK(transfers_of(owner, {given(input)}).empty());
  CHECK(transfers_of(neighbour, {given(input)}) == Names{"proxy"});
  CHECK(transfers_of(cpu, {given(input)}) == Names{"reference"});
}

TEST_CASE("a trace charges the core's own copy to reference, once in each run") {
  DeviceProxy proxy;
  Net net;
  const ValueId x = net.in({3});
  const ValueId count = net.in({}, DType::Int64);
  const ValueId head =
      net.op(Op::Slice, {x},
             {attribute::integers("starts", {0}), attribute::integers("steps", {1}),
              attribute::integers("shape", net.integers(count))});
  Runner runner(net.done({head}), Proxy::options());
  const Ref input = upload(runner, floats({3}, {1, 2, 3}));
  const Ref size = upload(runner, integers({}, {2}));
  for (int i = 0; i < 2; ++i) {
    CHECK(transfers_of(runner, {given(input), given(size)}) == Names{"reference"});
  }
}

/// Holds a device's runs until it is opened, or they are cancelled.
struct Gate {
  explicit Gate(Proxy& proxy) {
    proxy.before_run = [this](const tenon_host& host) -> tenon_status {
      is_reached = true;
      while (!is_open) {
        if (host.cancelled(&host) != 0) {
          host.fail(&host, "cancelled at the gate");
          return TENON_CANCELLED;
        }
        std::this_thread::yield();
      }
      return TENON_OK;
    };
  }

  std::atomic<bool> is_reached{false};
  std::atomic<bool> is_open{false};
};

TEST_CASE("submit returns before the device does, and the session is busy until then") {
  DeviceProxy proxy;
  Gate gate(proxy);
  Runner runner(single(Op::Neg), Proxy::options());
  const Tensor x = floats({2}, {1, -2});
  // The tensor's last reference but the session's is gone before the run reads it.
  const auto completion = submit(runner, given(upload(runner, x)));
  const Stopwatch at_gate;
  CHECK(!completion->is_ready());
  CHECK(runner.session.outputs().empty());
  CHECK(mentions(failure_of([&] { submit(runner, given(x)); }), "still running"));
  CHECK(mentions(failure_of([&] { runner.run({x}); }), "still running"));
  CHECK(mentions(failure_of([&] { runner.session.keep(0, Keeping::OnDevice); }), "still running"));
  CHECK(mentions(failure_of([&] { runner.session.device_output(0); }), "still running"));
  const double held_ms = at_gate.ms();
  gate.is_open = true;

  completion->check();
  const double ms = completion->wait();
  CHECK(ms >= held_ms);
  CHECK(completion->is_ready());
  CHECK(runner.output(0) == Floats{-1, 2});
  for (int i = 0; i < 200; ++i) {
    submit(runner, given(x))->check();
  }
  CHECK(completion->wait() == ms);
}

TEST_CASE("a timed wait gives up on a run that is held, and leaves it running") {
  DeviceProxy proxy;
  Gate gate(proxy);
  Runner runner(single(Op::Neg), Proxy::options());
  const Tensor x = floats({1}, {3});
  const auto completion = submit(runner, given(x));
  for (const double timeout_ms : {2.0, 0.0, -1.0, -HUGE_VAL, std::nan("")}) {
    CHECK(!completion->wait_for(timeout_ms));
  }
  gate.is_open = true;
  CHECK(completion->wait_for(HUGE_VAL));
  CHECK(completion->wait_for(0));
  CHECK(runner.output(0) == Floats{-3});
}

TEST_CASE("a kept output goes to the host if another that is not kept is the same value") {
  DeviceProxy proxy;
  Net net;
  const ValueId y = net.op(Op::Neg, {net.in({1})});
  Runner runner(net.done({y, y}), Proxy::options());
  const Tensor x = floats({1}, {3});
  CHECK(!run_kept(runner, {given(x)})->is_on_device());
  runner.session.keep(1, Keeping::OnDevice);
  CHECK(run_kept(runner, {given(x)})->is_on_device());
}

TEST_CASE("a device writes an output that is kept on the host straight into the app's tensor") {
  const DeviceProxy proxy;
  Net net;
  const ValueId y = net.op(Op::Neg, {net.in({-1})});
  Runner runner(net.done({y, y}), Proxy::options());
  runner.session.keep(0, Keeping::OnHost);
  runner.session.keep(1, Keeping::OnDevice);
  run(runner, {given(floats({2}, {1, 2}))});
  const Ref first = runner.session.device_output(0);
  run(runner, {given(floats({2}, {3, 4}))});
  CHECK(!first->is_on_device());
  CHECK(static_cast<const float*>(first->memory().data)[1] == -2);
  CHECK(read(runner.session.device_output(1)) == Floats{-3, -4});
  CHECK(proxy.buffer_reads == 0);
}

TEST_CASE("a submitted run can be cancelled at any moment, or fail, and the session lives on") {
  DeviceProxy proxy;
  Gate gate(proxy);
  Runner runner(single(Op::Neg), Proxy::options());
  const Tensor x = floats({1}, {3});
  CHECK(mentions(failure_of([&] { submit(runner, given(integers({1}, {3}))); }), "is int64"));
  for (const bool awaits_gate : {true, false}) {
    const auto completion = submit(runner, given(x));
    while (awaits_gate && !gate.is_reached) {
      std::this_thread::yield();
    }
    runner.session.cancel();
    CHECK(mentions(failure_of([&] { completion->check(); }), "cancelled"));
    CHECK(runner.session.outputs().empty());
  }
  gate.is_open = true;
  submit(runner, given(x))->check();
  CHECK(runner.output(0) == Floats{-3});
}

TEST_CASE("destroying a session waits for its run, whose result outlasts it") {
  DeviceProxy proxy;
  const Tensor x = floats({1}, {3});
  std::shared_ptr<const Completion> completion;
  {
    Runner runner(single(Op::Neg), Proxy::options());
    completion = submit(runner, given(x));
  }
  CHECK(completion->is_ready());
  CHECK(failure_of([&] { completion->check(); }).empty());
  CHECK(proxy.runs_on_own_memory == 1);
  CHECK(proxy.live_backends == 0);
}

}  // namespace
}  // namespace tenon::core::test
