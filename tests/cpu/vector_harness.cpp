#include "vector_harness.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <random>

#include <sys/mman.h>
#include <unistd.h>

namespace {
size_t allocations = 0;
}

[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace tenon::test::vector {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::byte kUntouched{0xFB};

Bytes encode(const Tensor& tensor) {
  Bytes bytes(tensor.elements.size() * size_of(tensor.dtype));
  visit_dtype(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    using Via = std::conditional_t<std::is_class_v<T>, float, T>;
    for (size_t i = 0; i < tensor.elements.size(); ++i) {
      reinterpret_cast<T*>(bytes.data())[i] = static_cast<T>(static_cast<Via>(tensor.elements[i]));
    }
  });
  return bytes;
}

Number decode(const Bytes& bytes, DType dtype, size_t index) {
  return visit_dtype(dtype == DType::Bool ? DType::UInt8 : dtype,
                     [&]<typename T>(std::type_identity<T>) -> Number {
                       using Via = std::conditional_t<std::is_class_v<T>, float, T>;
                       return static_cast<Via>(reinterpret_cast<const T*>(bytes.data())[index]);
                     });
}

void compare(const Bytes& actual, const Tensor& expected, Tolerance tolerance) {
  const Bytes rounded = encode(expected);
  for (size_t i = 0; i < expected.elements.size(); ++i) {
    const Number got = decode(actual, expected.dtype, i);
    const Number wanted = expected.elements[i];
    const Number allowed = tolerance.absolute + tolerance.relative * std::abs(wanted);
    const bool is_close = std::isfinite(wanted) && std::abs(got - wanted) <= allowed;
    if (!is_close && got != decode(rounded, expected.dtype, i) &&
        !(std::isnan(got) && std::isnan(wanted))) {
      FAIL_CHECK("element ", i, " is ", got, ", not ", wanted, ": off by ", got - wanted);
      return;
    }
  }
}

/// Bytes that touch a page which cannot be accessed, at their end or at their beginning.
class Fenced {
 public:
  Fenced(size_t bytes, bool at_end) : bytes_(bytes) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = (bytes / page + 1) * page;
    mapped_ = usable + 2 * page;
    mapping_ = mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mapping_ != MAP_FAILED);
    std::byte* first = static_cast<std::byte*>(mapping_) + page;
    mprotect(first, usable, PROT_READ | PROT_WRITE);
    std::fill_n(first, usable, kUntouched);
    data_ = at_end ? first + usable - bytes : first;
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(mapping_, mapped_); }

  std::byte* data() const { return data_; }
  Bytes copy() const { return {data_, data_ + bytes_}; }

 private:
  size_t bytes_;
  size_t mapped_;
  void* mapping_;
  std::byte* data_;
};

/// The C view of a chain of calls, which must outlive it.
class ChainGraph {
 public:
  ChainGraph(const std::vector<Call>& calls, const std::vector<Tensor>& results) {
    for (const Call& call : calls) {
      std::vector<uint32_t>& operands = lists_.emplace_back();
      for (const Tensor& input : call.inputs) {
        operands.push_back(add_operand(input));
      }
      outputs.clear();
      for (const Tensor& result : results) {
        outputs.push_back(add_value(result));
      }
      add_node(call, operands, lists_.emplace_back(outputs));
    }
  }

  /// Without `has_outputs`, the results are inner values.
  tenon_graph view(bool has_outputs) const {
    return {sizeof(tenon_graph),
            static_cast<uint32_t>(value_pointers_.size()),
            static_cast<uint32_t>(node_pointers_.size()),
            static_cast<uint32_t>(inputs.size()),
            static_cast<uint32_t>(has_outputs ? outputs.size() : 0),
            value_pointers_.data(),
            node_pointers_.data(),
            inputs.data(),
            outputs.data()};
  }

  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  std::deque<Bytes> input_bytes;

 private:
  uint32_t add_value(const Tensor& tensor) {
    value_pointers_.push_back(&values_.emplace_back(
        tenon_value{sizeof(tenon_value), static_cast<tenon_dtype>(tensor.dtype), "value",
                    tensor.shape.data(), static_cast<uint32_t>(tensor.shape.size())}));
    return static_cast<uint32_t>(values_.size() - 1);
  }

  uint32_t add_operand(const Tensor& tensor) {
    if (!is_known(tensor.dtype)) {
      return tensor.dtype == kPrevious.dtype ? outputs.front() : TENON_NO_VALUE;
    }
    const uint32_t index = add_value(tensor);
    if (tensor.is_constant) {
      values_.back().is_constant = 1;
      values_.back().data = constants_.emplace_back(encode(tensor)).data();
    } else {
      inputs.push_back(index);
      input_bytes.push_back(encode(tensor));
    }
    return index;
  }

  void add_node(const Call& call, const std::vector<uint32_t>& operands,
                const std::vector<uint32_t>& results) {
    std::vector<tenon_attribute>& attributes = attributes_.emplace_back();
    for (const Attribute& attribute : call.attributes) {
      std::visit(
          [&](const auto& list) {
            attributes.push_back({attribute.name, list.data(),
                                  static_cast<uint32_t>(attribute.value.index() + 1),
                                  static_cast<uint32_t>(list.size())});
          },
          attribute.value);
    }
    node_pointers_.push_back(&nodes_.emplace_back(tenon_node{
        sizeof(tenon_node), static_cast<tenon_op>(call.op), "node", operands.data(), results.data(),
        attributes.data(), static_cast<uint32_t>(operands.size()),
        static_cast<uint32_t>(results.size()), static_cast<uint32_t>(attributes.size())}));
  }

  std::deque<tenon_value> values_;
  std::deque<tenon_node> nodes_;
  std::deque<Bytes> constants_;
  std::deque<std::vector<uint32_t>> lists_;
  std::deque<std::vector<tenon_attribute>> attributes_;
  std::vector<const tenon_value*> value_pointers_;
  std::vector<const tenon_node*> node_pointers_;
};

/// Runs tasks last to first, and lays blocks end to end.
tenon_host make_host(uint32_t threads) {
  tenon_host host{.size = sizeof(tenon_host), .threads = threads};
  host.cancelled = [](const tenon_host*) { return 0U; };
  host.parallel_for = [](const tenon_host* self, size_t count,
                         void (*body)(void*, size_t, uint32_t), void* context) {
    while (count-- > 0) {
      body(context, count, static_cast<uint32_t>(count % self->threads));
    }
  };
  host.plan_memory = [](const tenon_host*, const tenon_lifetime* blocks, size_t count,
                        uint64_t* offsets, uint64_t* total) -> tenon_status {
    *total = 0;
    for (size_t i = 0; i < count; ++i) {
      offsets[i] = *total;
      *total += (blocks[i].bytes + TENON_ALIGNMENT - 1) / TENON_ALIGNMENT * TENON_ALIGNMENT;
    }
    return TENON_OK;
  };
  return host;
}

void add_copy(sdk::StepBuilder& steps, sdk::Slot from, sdk::Slot to, std::byte* fixed,
              size_t bytes) {
  steps.add("copy", DType::UInt8, steps.graph().node(0), [=](const sdk::Frame& frame) {
    std::copy_n(frame.data<const std::byte>(from), bytes,
                fixed != nullptr ? fixed : frame.data<std::byte>(to));
  });
}

void lower_nodes(sdk::StepBuilder& steps, const Kernels& kernels) {
  std::vector<sdk::Node> nodes;
  for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
    const sdk::Node& node = nodes.emplace_back(steps.graph().node(i));
    if (const sdk::Answer answer = cpu::vector::supports(node); !answer) {
      throw Error(TENON_UNSUPPORTED, answer.reason);
    }
  }
  if (nodes.size() == 1) {
    cpu::vector::lower(steps, kernels, nodes.front());
  } else {
    REQUIRE(cpu::vector::starts_chain(nodes.front()));
    cpu::vector::lower_chain(steps, kernels, nodes);
  }
}

struct Way {
  uint32_t threads;
  bool fence_at_end;
  bool in_workspace;
};

std::vector<Bytes> run(const Kernels& kernels, const ChainGraph& chain, Way way,
                       std::string& name) {
  const tenon_graph view = chain.view(!way.in_workspace);
  const sdk::Graph graph(view);
  const tenon_host host = make_host(way.threads);
  sdk::StepBuilder steps(sdk::Host(&host), graph);
  std::deque<Fenced> buffers;
  std::vector<tenon_memory> memories;
  for (size_t i = 0; i < chain.inputs.size(); ++i) {
    const sdk::Value value = graph.value(chain.inputs[i]);
    memories.push_back({buffers.emplace_back(value.bytes(), way.fence_at_end).data()});
    std::ranges::copy(chain.input_bytes[i], buffers.back().data());
    if (way.in_workspace) {
      const sdk::Slot given = steps.read(value);
      add_copy(steps, given, steps.write(value), nullptr, value.bytes());
    }
  }
  lower_nodes(steps, kernels);
  for (const uint32_t output : chain.outputs) {
    const sdk::Value value = graph.value(output);
    memories.push_back({buffers.emplace_back(value.bytes(), way.fence_at_end).data()});
    if (way.in_workspace) {
      add_copy(steps, steps.read(value), {}, buffers.back().data(), value.bytes());
    }
  }
  const sdk::Program program = std::move(steps).finish();
  name = program.steps[way.in_workspace ? chain.inputs.size() : 0].kernel;

  const Fenced workspace(program.workspace_bytes, way.fence_at_end);
  const size_t allocations_before = allocations;
  program.run(sdk::Host(&host), {.inputs = memories.data(),
                                 .outputs = memories.data() + chain.inputs.size(),
                                 .workspace = {workspace.data()}});
  const size_t allocated = allocations - allocations_before;
  CHECK(allocated == 0);
  std::vector<Bytes> results;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (i < chain.inputs.size()) {
      CHECK((buffers[i].copy() == chain.input_bytes[i]));
    } else {
      results.push_back(buffers[i].copy());
    }
  }
  return results;
}

std::string describe(const std::vector<Call>& calls) {
  std::string text;
  for (const Call& call : calls) {
    text += name_of(call.op);
    for (const Tensor& input : call.inputs) {
      text.append(" ").append(name_of(input.dtype));
      for (const int64_t extent : input.shape) {
        text.append(":").append(std::to_string(extent));
      }
    }
    text += "; ";
  }
  return text;
}

}  // namespace

Number Tensor::at(const Index& position) const {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : position[axis]);
  }
  return elements.at(static_cast<size_t>(offset));
}

Tensor tabulate(DType dtype, const Index& shape,
                const std::function<Number(const Index&)>& element) {
  Tensor tensor{dtype, shape, std::vector<Number>(static_cast<size_t>(sdk::product(shape)))};
  Index position(shape.size());
  for (Number& value : tensor.elements) {
    value = element(position);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++position[axis] < shape[axis]) {
        break;
      }
      position[axis] = 0;
    }
  }
  return tensor;
}

Tensor random_tensor(const Index& shape, DType dtype) {
  static std::minstd_rand random;
  return tabulate(dtype, shape, [dtype](const Index&) -> Number {
    const auto bits = static_cast<int>(random() >> 8);
    if (dtype == DType::Bool) {
      return bits % 2;
    }
    if (is_float(dtype)) {
      return (bits % 513 - 256) / 64.0;
    }
    return is_unsigned(dtype) ? bits % 101 : bits % 201 - 100;
  });
}

Tensor row_of(std::vector<Number> elements, DType dtype) {
  const auto count = static_cast<int64_t>(elements.size());
  return {dtype, {count}, std::move(elements)};
}

std::string check_chain(const Kernels& kernels, const std::vector<Call>& calls,
                        const std::vector<Tensor>& expected, Tolerance tolerance) {
  INFO(describe(calls));
  const ChainGraph graph(calls, expected);
  std::string name;
  const std::vector<Bytes> results = run(kernels, graph, {1, true, false}, name);
  for (size_t i = 0; i < expected.size(); ++i) {
    compare(results[i], expected[i], tolerance);
  }
  CHECK((run(kernels, graph, {3, false, false}, name) == results));
  CHECK((run(kernels, graph, {2, true, true}, name) == results));
  return name;
}

}  // namespace tenon::test::vector
