#include "executable.hpp"

#include <cstring>
#include <utility>
#include <vector>

namespace tenon::npu::openvino {
namespace {

/// Which of a run's inputs or outputs one of the program's is.
struct Place {
  uint32_t position;
  size_t bytes;
};

std::vector<Place> places_of(sdk::Graph graph, const std::vector<onnx::Port>& ports) {
  std::vector<Place> places;
  places.reserve(ports.size());
  for (const onnx::Port& port : ports) {
    places.push_back({port.position, graph.value(port.value).bytes()});
  }
  return places;
}

/// Data is copied through the request's own tensors. They are in memory that the NPU can reach,
/// which the host's is not, so OpenVINO would copy anyway.
class InferRequest : public Request {
 public:
  InferRequest(const ov_compiled_model_t* program, std::span<const Place> inputs,
               std::span<const Place> outputs) {
    ov_infer_request_t* created = nullptr;
    ov_.check(ov_.ov_compiled_model_create_infer_request(program, &created), TENON_FAILED,
              "make a request");
    request_.reset(created);
    inputs_ = find_tensors(inputs, ov_.ov_infer_request_get_input_tensor_by_index);
    outputs_ = find_tensors(outputs, ov_.ov_infer_request_get_output_tensor_by_index);
  }

  void run(sdk::Host /*host*/, const tenon_memory* inputs, const tenon_memory* outputs) override {
    for (const auto& [place, tensor] : inputs_) {
      std::memcpy(data_of(tensor), inputs[place.position].data, place.bytes);
    }
    ov_.check(ov_.ov_infer_request_infer(request_.get()), TENON_FAILED, "run the program");
    for (const auto& [place, tensor] : outputs_) {
      std::memcpy(outputs[place.position].data, data_of(tensor), place.bytes);
    }
  }

 private:
  using Tensors = std::vector<std::pair<Place, Owned<ov_tensor_t>>>;
  using Getter = decltype(Api::ov_infer_request_get_input_tensor_by_index);

  Tensors find_tensors(std::span<const Place> places, Getter get) const {
    Tensors tensors;
    for (const Place& place : places) {
      ov_tensor_t* tensor = nullptr;
      ov_.check(get(request_.get(), tensors.size(), &tensor), TENON_FAILED, "find a tensor");
      tensors.emplace_back(place, Owned<ov_tensor_t>(tensor, ov_.ov_tensor_free));
      size_t bytes = 0;
      ov_.check(ov_.ov_tensor_get_byte_size(tensor, &bytes), TENON_FAILED, "measure a tensor");
      if (bytes != place.bytes) {
        throw Error(TENON_FAILED, "OpenVINO's program has a tensor of " + std::to_string(bytes) +
                                      " bytes where the model has " + std::to_string(place.bytes));
      }
    }
    return tensors;
  }

  void* data_of(const Owned<ov_tensor_t>& tensor) const {
    void* data = nullptr;
    ov_.check(ov_.ov_tensor_data(tensor.get(), &data), TENON_FAILED, "reach a tensor");
    return data;
  }

  const Api& ov_ = api();
  Owned<ov_infer_request_t> request_{nullptr, ov_.ov_infer_request_free};
  Tensors inputs_;
  Tensors outputs_;
};

class CompiledModel : public Executable {
 public:
  CompiledModel(Owned<ov_compiled_model_t> program, sdk::Graph graph, const onnx::Model& model)
      : program_(std::move(program)),
        inputs_(places_of(graph, model.inputs)),
        outputs_(places_of(graph, model.outputs)) {}

  std::unique_ptr<Request> create_request() const override {
    return std::make_unique<InferRequest>(program_.get(), inputs_, outputs_);
  }

 private:
  Owned<ov_compiled_model_t> program_;
  std::vector<Place> inputs_;
  std::vector<Place> outputs_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(Owned<ov_compiled_model_t> program, sdk::Graph graph,
                                            const onnx::Model& model) {
  return std::make_unique<CompiledModel>(std::move(program), graph, model);
}

}  // namespace tenon::npu::openvino
