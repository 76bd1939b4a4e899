#include <cstddef>

#include <doctest/doctest.h>

#include "tests/core/proxy_plugin.hpp"

namespace tenon::core::test {
namespace {

Graph abs_of_negation() {
  Net net;
  return net.done({net.op(Op::Abs, {net.op(Op::Neg, {net.in({-1})})})});
}

std::string load_failure() {
  return failure_of([] { const Runner runner(abs_of_negation(), Proxy::options()); });
}

TEST_CASE("a table that ends after the required calls works") {
  Proxy proxy;
  proxy.table.size = offsetof(tenon_plugin, describe);
  Runner runner(abs_of_negation(), Proxy::options());
  CHECK(runner.run({floats({2}, {1, -2})}) == Floats{1, 2});
  CHECK(runner.steps() == Names{"proxy:Neg+Abs"});
}

TEST_CASE("a longer table of a newer minor version works") {
  Proxy proxy;
  proxy.table.size += 64;
  proxy.table.abi_minor = TENON_ABI_MINOR + 1;
  Runner runner(abs_of_negation(), Proxy::options());
  CHECK(runner.run({floats({2}, {1, -2})}) == Floats{1, 2});
  CHECK(runner.steps() == Names{"proxy:Neg", "proxy:Abs"});
}

TEST_CASE("a table that cannot be used is refused with the cause") {
  Proxy proxy;
  SUBCASE("another major version") {
    proxy.table.abi_major = TENON_ABI_MAJOR + 1;
    CHECK(mentions(load_failure(), "built for plugin ABI 2.0"));
  }
  SUBCASE("a required call missing") {
    proxy.table.run = nullptr;
    CHECK(mentions(load_failure(), "required call"));
  }
  SUBCASE("half of an optional group") {
    proxy.act_as_device();
    proxy.table.destroy_buffer = nullptr;
    CHECK(mentions(load_failure(), "part of a group"));
  }
}

TEST_CASE("a device gets its own memory, a runner a session, and reshape for a new size") {
  Proxy proxy;
  proxy.act_as_device();
  {
    Runner runner(abs_of_negation(), Proxy::options());
    CHECK(runner.run({floats({2}, {1, -2})}) == Floats{1, 2});
    CHECK(runner.run({floats({3}, {1, -2, 3})}) == Floats{1, 2, 3});
    CHECK(runner.run({floats({2}, {4, -5})}) == Floats{4, 5});
    Session second(runner.model);
    second.run(views_of({floats({3}, {0, 0, 0})}));
    CHECK(proxy.runs_on_own_memory == 4);
    CHECK(proxy.compiles == 1);
    CHECK(proxy.reshapes == 1);
    CHECK(proxy.live_runners == 2);
    CHECK(proxy.uploaded == std::vector{'w', 'w'});
    CHECK(runner.trace.arena_bytes == 0);
  }
  CHECK(proxy.live_runners == 0);
  CHECK(proxy.live_buffers == 0);
}

}  // namespace
}  // namespace tenon::core::test
