#include <atomic>
#include <cstdlib>
#include <new>

#include <doctest/doctest.h>

#include "conform/generator.hpp"
#include "conform/subject.hpp"
#include "schedule/session.hpp"

namespace {
std::atomic<int64_t> allocations{0};
}

// The plugin's calls bind to these too. They are not inlined, so that compilers see matching pairs.
[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}

[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) {
    return memory;
  }
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace tenon::conform {
namespace {

TEST_CASE("no operator allocates in a warm run") {
  const auto reference = open_reference();
  for (const OperatorDeclaration& declaration : kOperators) {
    for (uint64_t seed = 0; declaration.shape_rule != "control" && seed < 6; ++seed) {
      const Case drawn = draw_node(*reference, declaration.op, seed);
      const std::vector<tenon_tensor> inputs = views_of(drawn.runs.front());
      Runner runner(drawn.graph, {{{"backend", "reference"}, {"threads", "1"}}});
      const int64_t cold = allocations;
      runner.session().run(inputs);
      const int64_t warm = allocations;
      runner.session().run(inputs);
      const int64_t after = allocations;
      CHECK(warm > cold);
      CHECK_MESSAGE(after == warm, drawn.name);
    }
  }
}

}  // namespace
}  // namespace tenon::conform
