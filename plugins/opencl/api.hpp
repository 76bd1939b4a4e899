// The OpenCL 1.2 calls of whichever library this machine has.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <tenon/sdk/error.hpp>

#define TENON_OPENCL_CALLS(CALL) \
  CALL(BuildProgram)             \
  CALL(CreateBuffer)             \
  CALL(CreateCommandQueue)       \
  CALL(CreateContext)            \
  CALL(CreateImage)              \
  CALL(CreateKernel)             \
  CALL(CreateProgramWithBinary)  \
  CALL(CreateProgramWithSource)  \
  CALL(EnqueueCopyBuffer)        \
  CALL(EnqueueMapBuffer)         \
  CALL(EnqueueNDRangeKernel)     \
  CALL(EnqueueReadBuffer)        \
  CALL(EnqueueUnmapMemObject)    \
  CALL(EnqueueWriteBuffer)       \
  CALL(Finish)                   \
  CALL(Flush)                    \
  CALL(GetDeviceIDs)             \
  CALL(GetDeviceInfo)            \
  CALL(GetEventInfo)             \
  CALL(GetEventProfilingInfo)    \
  CALL(GetKernelWorkGroupInfo)   \
  CALL(GetPlatformIDs)           \
  CALL(GetProgramBuildInfo)      \
  CALL(GetProgramInfo)           \
  CALL(ReleaseCommandQueue)      \
  CALL(ReleaseContext)           \
  CALL(ReleaseEvent)             \
  CALL(ReleaseKernel)            \
  CALL(ReleaseMemObject)         \
  CALL(ReleaseProgram)           \
  CALL(SetKernelArg)

namespace tenon::opencl {

struct Api {
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member.
#define TENON_DECLARE_CALL(name) decltype(&cl##name) name = nullptr;
  TENON_OPENCL_CALLS(TENON_DECLARE_CALL)
#undef TENON_DECLARE_CALL
};

/// Opens the library on the first call. Throws Error, with the remedy, if there is none.
const Api& cl();

/// Throws Error unless `code` is CL_SUCCESS. `action` completes "cannot ...".
void check(cl_int code, const char* action);

struct Release {
  void operator()(cl_context context) const { cl().ReleaseContext(context); }
  void operator()(cl_command_queue queue) const { cl().ReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { cl().ReleaseMemObject(memory); }
  void operator()(cl_program program) const { cl().ReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { cl().ReleaseKernel(kernel); }
  void operator()(cl_event event) const { cl().ReleaseEvent(event); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function that returns a new object and takes a place for its error code last.
template <typename Function, typename... Arguments>
auto create(const char* action, Function function, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  const auto handle = function(arguments..., &code);
  check(code, action);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

/// When a command began and ended by the device's clock, in nanoseconds.
struct Interval {
  cl_ulong start = 0;
  cl_ulong end = 0;
};

/// For a finished command of a queue that profiles.
Interval interval_of(cl_event event);

}  // namespace tenon::opencl
