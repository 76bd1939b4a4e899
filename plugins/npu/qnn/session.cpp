#include "session.hpp"

#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace tenon::npu::qnn {
namespace {

ONNXTensorElementDataType element_type(DType dtype) {
  switch (dtype) {
    case DType::Float32:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
    case DType::Float16:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
    case DType::Int8:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8;
    case DType::UInt8:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
    case DType::Int32:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
    case DType::Int64:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
    case DType::Bool:
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL;
    default:
      throw Error(TENON_UNSUPPORTED, "the HTP has no " + std::string(name_of(dtype)));
  }
}

/// An input or output of the session.
struct Port {
  std::string name;
  uint32_t position;
  ONNXTensorElementDataType type;
  std::vector<int64_t> shape;
  size_t bytes;
};

std::vector<Port> describe_ports(sdk::Graph graph, const std::vector<onnx::Port>& ports) {
  std::vector<Port> described;
  for (const onnx::Port& port : ports) {
    const sdk::Value value = graph.value(port.value);
    described.push_back({port.name,
                         port.position,
                         element_type(value.dtype()),
                         {value.shape().begin(), value.shape().end()},
                         value.bytes()});
  }
  return described;
}

/// The HTP widens float16 through a format whose lowest bit is always set, so 1 would come back as
/// 1.0000001. It has no infinity either, and what overflows comes back as a number up to 131008.
void mend(std::span<float> results) {
  constexpr float kLeastOverflow = 65536;
  for (float& result : results) {
    result = std::bit_cast<float>(std::bit_cast<uint32_t>(result) & ~1U);
    result = std::abs(result) < kLeastOverflow ? result : result * INFINITY;
  }
}

/// A run's inputs or outputs as ONNX Runtime takes them. They wrap the host's memory, and are made
/// again only when that moves.
class Binding {
 public:
  Binding(const Runtime& runtime, const std::vector<Port>& ports)
      : runtime_(runtime),
        ports_(ports),
        memory_(runtime.make(runtime.api().ReleaseMemoryInfo, runtime.api().CreateCpuMemoryInfo,
                             OrtDeviceAllocator, OrtMemTypeDefault)),
        addresses_(ports.size()),
        values_(ports.size()) {
    for (const Port& port : ports) {
      names_.push_back(port.name.c_str());
      owners_.emplace_back(nullptr, runtime.api().ReleaseValue);
    }
  }

  const char* const* names() const { return names_.data(); }
  size_t size() const { return ports_.size(); }

  OrtValue** bind(const tenon_memory* memories) {
    const OrtApi& api = runtime_.api();
    for (size_t i = 0; i < size(); ++i) {
      const Port& port = ports_[i];
      void* address = memories[port.position].data;
      if (!owners_[i] || address != addresses_[i]) {
        owners_[i] =
            runtime_.make(api.ReleaseValue, api.CreateTensorWithDataAsOrtValue, memory_.get(),
                          address, port.bytes, port.shape.data(), port.shape.size(), port.type);
        addresses_[i] = address;
        values_[i] = owners_[i].get();
      }
    }
    return values_.data();
  }

 private:
  const Runtime& runtime_;
  const std::vector<Port>& ports_;
  Owned<OrtMemoryInfo> memory_;
  std::vector<const char*> names_;
  std::vector<void*> addresses_;
  std::vector<Owned<OrtValue>> owners_;
  std::vector<OrtValue*> values_;
};

class Session final : public Executable {
 public:
  Session(const Runtime& runtime, Owned<OrtSession> session, sdk::Graph graph,
          const onnx::Model& model)
      : runtime_(runtime),
        session_(std::move(session)),
        inputs_(describe_ports(graph, model.inputs)),
        outputs_(describe_ports(graph, model.outputs)) {}

  std::unique_ptr<Request> create_request() const override { return std::make_unique<Run>(*this); }

 private:
  class Run final : public Request {
   public:
    explicit Run(const Session& session)
        : session_(session),
          inputs_(session.runtime_, session.inputs_),
          outputs_(session.runtime_, session.outputs_) {}

    void run(sdk::Host /*host*/, const tenon_memory* inputs, const tenon_memory* outputs) override {
      const Runtime& runtime = session_.runtime_;
      runtime.check(runtime.api().Run(session_.session_.get(), nullptr, inputs_.names(),
                                      inputs_.bind(inputs), inputs_.size(), outputs_.names(),
                                      outputs_.size(), outputs_.bind(outputs)));
      for (const Port& port : session_.outputs_) {
        if (port.type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
          mend({static_cast<float*>(outputs[port.position].data), port.bytes / sizeof(float)});
        }
      }
    }

   private:
    const Session& session_;
    Binding inputs_;
    Binding outputs_;
  };

  const Runtime& runtime_;
  Owned<OrtSession> session_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace

std::unique_ptr<Executable> load_session(const Runtime& runtime, const OrtSessionOptions& options,
                                         sdk::Graph graph, const onnx::Model& model,
                                         std::string_view program) {
  const Transcript transcript;
  try {
    Owned<OrtSession> session =
        runtime.make(runtime.api().ReleaseSession, runtime.api().CreateSessionFromArray,
                     runtime.environment(), program.data(), program.size(), &options);
    return std::make_unique<Session>(runtime, std::move(session), graph, model);
  } catch (const Error& error) {
    const std::vector<std::string> logged = transcript.errors();
    throw Error(error.status(), "Qualcomm's runtime cannot load the program: " +
                                    (logged.empty() ? error.what() : logged.front()));
  }
}

}  // namespace tenon::npu::qnn
