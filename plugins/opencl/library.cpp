#include "library.hpp"

#include <algorithm>
#include <utility>

#include "sources.hpp"

namespace tenon::opencl {
namespace {

std::string build_options(const Device& device, std::string_view defines) {
  // Drivers print warnings on the app's standard error.
  std::string options = "-w";
  // Compilers offer Khronos's dot product to the newer language alone.
  const bool needs_version_3 =
      defines.find(" DOT=1") != std::string_view::npos && device.driver.starts_with("OpenCL 3");
  options += needs_version_3 ? " -cl-std=CL3.0" : " -cl-std=CL1.2";
  if (device.traits.dot_product == gpu::DotProduct::Nvidia) {
    options += " -DHAS_PTX";
  }
  if (device.rounds_division) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  for (const char character : defines) {
    options += character == ' ' ? std::string(" -D") : std::string(1, character);
  }
  return options;
}

std::string build_log(cl_program program, cl_device_id device) {
  size_t bytes = 0;
  cl().GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
  std::string log(bytes, '\0');
  cl().GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log.data(), nullptr);
  constexpr size_t kMostBytes = 600;
  log.resize(std::min({log.find('\0'), log.size(), kMostBytes}));
  return log;
}

}  // namespace

std::string Library::key_of(const gpu::Kernel& kernel) {
  return "program " + kernel.file + kernel.defines;
}

Library::Entry* Library::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? &found->second : nullptr;
}

cl_program Library::program_of(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return entries_.at(key).program.get();
}

bool Library::adopt(const std::string& key, std::string_view binary) {
  if (find(key) != nullptr) {
    return true;
  }
  const Device& device = context_->device();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int code = CL_SUCCESS;
  Owned<cl_program> program(cl().CreateProgramWithBinary(context_->handle(), 1, &device.id, &size,
                                                         &bytes, nullptr, &code));
  if (code != CL_SUCCESS ||
      cl().BuildProgram(program.get(), 1, &device.id, build_options(device, "").c_str(), nullptr,
                        nullptr) != CL_SUCCESS) {
    return false;
  }
  const std::lock_guard lock(mutex_);
  entries_[key].program = std::move(program);
  failures_.erase(key);
  return true;
}

void Library::compile(sdk::Host host, const gpu::Kernel& kernel) {
  const std::string key = key_of(kernel);
  host.log(TENON_LOG_INFO, "compiling " + kernel.file + ".cl" + kernel.defines);
  const Device& device = context_->device();
  const std::string source = expand_source(kernel.file + ".cl");
  const char* text = source.c_str();
  Owned<cl_program> program = create("make a program", cl().CreateProgramWithSource,
                                     context_->handle(), 1U, &text, nullptr);
  const cl_int code =
      cl().BuildProgram(program.get(), 1, &device.id, build_options(device, kernel.defines).c_str(),
                        nullptr, nullptr);
  if (code != CL_SUCCESS) {
    host.log(TENON_LOG_WARNING, "the driver cannot build " + kernel.file + ".cl" + kernel.defines +
                                    " (OpenCL error " + std::to_string(code) +
                                    "): " + build_log(program.get(), device.id));
    failures_.insert(key);
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    entries_[key].program = std::move(program);
  }
  if (host.has_cache()) {
    if (const std::string made = binary(key); !made.empty()) {
      host.store_in_cache(key, made);
    }
  }
}

uint32_t Library::prepare(sdk::Host host, const gpu::Kernel& kernel) {
  const std::string key = key_of(kernel);
  if (find(key) == nullptr && !failures_.contains(key)) {
    const std::optional<std::string_view> cached = host.load_from_cache(key);
    if (!cached || !adopt(key, *cached)) {
      compile(host, kernel);
    }
  }
  if (failures_.contains(key)) {
    return 0;
  }
  std::map<std::string, uint32_t>& limits = find(key)->group_limits;
  if (const auto known = limits.find(kernel.name); known != limits.end()) {
    return known->second;
  }
  const Device& device = context_->device();
  const Owned<cl_kernel> instance = instantiate(kernel);
  const auto query = [&]<typename T>(cl_kernel_work_group_info name, T value) {
    check(
        cl().GetKernelWorkGroupInfo(instance.get(), device.id, name, sizeof value, &value, nullptr),
        "ask for a kernel's limits");
    return value;
  };
  const bool fits = query(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{}) <= device.traits.local_bytes;
  const size_t limit =
      std::min<size_t>(query(CL_KERNEL_WORK_GROUP_SIZE, size_t{}), device.traits.max_group_size);
  return limits[kernel.name] = fits ? limit : 0;
}

Owned<cl_kernel> Library::instantiate(const gpu::Kernel& kernel) const {
  return create("make a kernel", cl().CreateKernel, program_of(key_of(kernel)),
                kernel.name.c_str());
}

std::string Library::binary(const std::string& key) const {
  cl_program program = program_of(key);
  size_t size = 0;
  cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string bytes(size, '\0');
  char* destination = bytes.data();
  const bool is_given =
      size != 0 && cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof destination,
                                       &destination, nullptr) == CL_SUCCESS;
  return is_given ? bytes : std::string();
}

}  // namespace tenon::opencl
