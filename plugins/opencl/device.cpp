#include "device.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

namespace tenon::opencl {
namespace {

/// Zero where the driver does not know the property.
template <typename T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  return cl().GetDeviceInfo(device, name, sizeof value, &value, nullptr) == CL_SUCCESS ? value
                                                                                       : T{};
}

std::string text(cl_device_id device, cl_device_info name) {
  size_t bytes = 0;
  cl().GetDeviceInfo(device, name, 0, nullptr, &bytes);
  std::string value(bytes, '\0');
  cl().GetDeviceInfo(device, name, bytes, value.data(), nullptr);
  value.resize(std::min(value.find('\0'), value.size()));
  return value;
}

bool contains(const std::string& whole, const std::string& part) {
  return whole.find(part) != std::string::npos;
}

uint32_t max_group_size(cl_device_id id) {
  std::vector<size_t> sizes(
      std::max(1U, property<cl_uint>(id, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)));
  cl().GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof(size_t), sizes.data(),
                     nullptr);
  return std::min(sizes[0], property<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

gpu::Traits find_traits(cl_device_id id) {
  const std::string extensions = " " + text(id, CL_DEVICE_EXTENSIONS) + " ";
  const auto has = [&](const std::string& name) { return contains(extensions, " " + name + " "); };
  const bool is_adreno = contains(text(id, CL_DEVICE_NAME) + text(id, CL_DEVICE_VERSION), "Adreno");
  // Every such GPU of NVIDIA's has half arithmetic and dp4a, though the driver lists neither.
  constexpr cl_device_info kComputeCapabilityMajor = 0x4000;
  const bool is_recent_nvidia =
      has("cl_nv_device_attribute_query") && property<cl_uint>(id, kComputeCapabilityMajor) >= 7;

  gpu::Traits traits;
  traits.compute_units = std::max(1U, property<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS));
  traits.max_group_size = max_group_size(id);
  traits.local_bytes = property<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  // Kernels take offsets in 32 bits.
  traits.max_buffer_bytes =
      std::min<uint64_t>(property<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), UINT32_MAX);
  traits.max_workspace_bytes = traits.max_buffer_bytes;
  if (property<cl_bool>(id, CL_DEVICE_IMAGE_SUPPORT) != 0) {
    traits.max_image_pixels = property<size_t>(id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
  }
  traits.alignment =
      std::max<uint32_t>(TENON_ALIGNMENT, property<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
  traits.is_cpu = (property<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  traits.prefers_local_memory =
      !is_adreno && property<cl_device_local_mem_type>(id, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
  traits.prefers_images = is_adreno;
  traits.has_half_arithmetic = has("cl_khr_fp16") || is_recent_nvidia;
  // A driver may keep Khronos's functions from OpenCL C 1.2, so a vendor's own come first.
  traits.dot_product = is_recent_nvidia                         ? gpu::DotProduct::Nvidia
                       : has("cl_arm_integer_dot_product_int8") ? gpu::DotProduct::Arm
                       : has("cl_qcom_dot_product8")            ? gpu::DotProduct::Qualcomm
                       : has("cl_khr_integer_dot_product")      ? gpu::DotProduct::Khronos
                                                                : gpu::DotProduct::None;
  return traits;
}

Device describe(cl_platform_id platform, cl_device_id id) {
  // Adreno's model is in its version alone.
  const std::string version = text(id, CL_DEVICE_VERSION);
  std::string name = text(id, CL_DEVICE_NAME);
  if (const size_t model = version.find("Adreno"); model != std::string::npos) {
    name = version.substr(model);
  }
  const auto rounding = property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
  return {platform,
          id,
          name,
          version + ", " + text(id, CL_DRIVER_VERSION),
          find_traits(id),
          property<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
          (rounding & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
}

bool is_usable(cl_device_id id) {
  const std::string version = text(id, CL_DEVICE_VERSION);
  return !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1") &&
         property<cl_bool>(id, CL_DEVICE_AVAILABLE) != 0 &&
         property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) != 0;
}

/// The calls that fill a list are asked for its length first.
template <typename Handle, typename List>
std::vector<Handle> list(const List& fill) {
  cl_uint count = 0;
  if (fill(0, nullptr, &count) != CL_SUCCESS) {
    return {};
  }
  std::vector<Handle> handles(count);
  return fill(count, handles.data(), nullptr) == CL_SUCCESS ? handles : std::vector<Handle>();
}

}  // namespace

std::vector<Device> find_devices() {
  // Some drivers set themselves up in the first such call, and are not ready for two at once.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::vector<Device> devices;
  for (cl_platform_id platform : list<cl_platform_id>(cl().GetPlatformIDs)) {
    const auto fill = [&](cl_uint room, cl_device_id* ids, cl_uint* count) {
      return cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, ids, count);
    };
    for (cl_device_id id : list<cl_device_id>(fill)) {
      if (is_usable(id)) {
        devices.push_back(describe(platform, id));
      }
    }
  }
  if (devices.empty()) {
    throw Error(TENON_UNSUPPORTED,
                "no device has OpenCL 1.2 and a compiler; install the GPU's OpenCL driver");
  }
  std::ranges::stable_sort(devices, {}, [](const Device& device) {
    return std::pair(device.traits.is_cpu, device.has_unified_memory);
  });
  return devices;
}

std::shared_ptr<const Context> Context::of(const Device& device) {
  static std::mutex mutex;
  static std::map<cl_device_id, std::weak_ptr<const Context>> contexts;
  const std::lock_guard lock(mutex);
  std::shared_ptr<const Context> context = contexts[device.id].lock();
  if (!context) {
    context = std::make_shared<Context>(device);
    contexts[device.id] = context;
  }
  return context;
}

Context::Context(Device device) : device_(std::move(device)) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.platform), 0};
  handle_ = create("open the device", cl().CreateContext, properties.data(), 1U, &device_.id,
                   nullptr, nullptr);
  transfer_queue_ = create_queue(false);
}

Owned<cl_command_queue> Context::create_queue(bool profiles) const {
  const cl_command_queue_properties properties = profiles ? CL_QUEUE_PROFILING_ENABLE : 0;
  return create("make a queue", cl().CreateCommandQueue, handle(), device_.id, properties);
}

Owned<cl_command_queue> Context::borrow_queue(bool profiles) const {
  const std::lock_guard lock(mutex_);
  std::vector<Owned<cl_command_queue>>& idle = idle_queues_[profiles ? 1 : 0];
  if (idle.empty()) {
    return create_queue(profiles);
  }
  Owned<cl_command_queue> queue = std::move(idle.back());
  idle.pop_back();
  return queue;
}

void Context::return_queue(Owned<cl_command_queue> queue, bool profiles) const {
  const std::lock_guard lock(mutex_);
  idle_queues_[profiles ? 1 : 0].push_back(std::move(queue));
}

}  // namespace tenon::opencl
