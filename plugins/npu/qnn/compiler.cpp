#include "compiler.hpp"

#include <algorithm>
#include <vector>

#include <protozero/pbf_reader.hpp>

namespace tenon::npu::qnn {
namespace {

// Fields of onnx.proto.
constexpr protozero::pbf_tag_type kGraphOfModel = 7;
constexpr protozero::pbf_tag_type kNodeOfGraph = 1;
constexpr protozero::pbf_tag_type kOpTypeOfNode = 4;

std::vector<std::string> operators_of(const std::string& model) {
  std::vector<std::string> operators;
  for (protozero::pbf_reader fields(model); fields.next(kGraphOfModel);) {
    for (protozero::pbf_reader graph = fields.get_message(); graph.next(kNodeOfGraph);) {
      for (protozero::pbf_reader node = graph.get_message(); node.next(kOpTypeOfNode);) {
        operators.push_back(node.get_string());
      }
    }
  }
  return operators;
}

/// Anything else would be ONNX Runtime's work, done on the CPU in the NPU's name.
void require_only_contexts(const std::string& compiled) {
  const std::vector<std::string> operators = operators_of(compiled);
  if (operators.empty()) {
    throw Error(TENON_UNSUPPORTED, "it leaves no work for the HTP");
  }
  for (const std::string& name : operators) {
    if (name != "EPContext") {
      throw Error(TENON_UNSUPPORTED, "it leaves " + name + " to ONNX Runtime's CPU kernels");
    }
  }
}

/// The log has the cause, where the status mostly says that a node was left for the CPU.
Error explain(const Error& status, const std::vector<std::string>& logged) {
  constexpr std::string_view kLeftForCpu = "fallback to CPU EP has been explicitly disabled";
  const auto has = [](std::string_view line, std::string_view part) {
    return line.find(part) != std::string_view::npos;
  };
  std::string words;
  for (std::string line : logged) {
    if (has(line, "SetupBackend failed")) {
      return {TENON_FAILED, "Qualcomm's compiler does not start; check the chip: " + line};
    }
    std::ranges::replace(line, '\n', ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    if (!has(line, kLeftForCpu)) {
      words += (words.empty() ? "" : "; ") + line;
    }
  }
  if (words.empty()) {
    words = has(status.what(), kLeftForCpu) ? "Qualcomm's provider does not take it for the HTP"
                                            : status.what();
  }
  return {TENON_UNSUPPORTED, words};
}

}  // namespace

std::string compile_for_htp(const Runtime& runtime, const OrtSessionOptions& options,
                            std::string_view model) {
  const OrtCompileApi& api = *runtime.api().GetCompileApi();
  const Owned<OrtModelCompilationOptions> job = runtime.make(
      api.ReleaseModelCompilationOptions, api.CreateModelCompilationOptionsFromSessionOptions,
      runtime.environment(), &options);
  struct Sink {
    std::string bytes;
    bool is_whole = true;
  } sink;
  const auto write = [](void* context, const void* data, size_t bytes) noexcept -> OrtStatus* {
    auto& self = *static_cast<Sink*>(context);
    catch_errors([&] { self.bytes.append(static_cast<const char*>(data), bytes); },
                 [&](const char* /*message*/) { self.is_whole = false; });
    return nullptr;
  };
  runtime.check(
      api.ModelCompilationOptions_SetInputModelFromBuffer(job.get(), model.data(), model.size()));
  runtime.check(api.ModelCompilationOptions_SetOutputModelWriteFunc(job.get(), write, &sink));
  runtime.check(api.ModelCompilationOptions_SetEpContextEmbedMode(job.get(), true));

  const Transcript transcript;
  try {
    runtime.check(api.CompileModel(runtime.environment(), job.get()));
  } catch (const Error& error) {
    throw explain(error, transcript.errors());
  }
  if (!sink.is_whole) {
    throw Error(TENON_OUT_OF_MEMORY, "there is no memory left for the compiled program");
  }
  require_only_contexts(sink.bytes);
  return std::move(sink.bytes);
}

}  // namespace tenon::npu::qnn
