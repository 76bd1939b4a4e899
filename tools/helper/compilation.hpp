#pragma once

#include "tools/helper/hosted_plugin.hpp"
#include "tools/helper/lane.hpp"

namespace tenon::helper {

/// Serves a request to compile, reshape or import a program. The reply has its HostedProgram, which
/// the app then owns.
void make_program(core::Message request, HostedPlugin& hosted, Lane& lane,
                  core::CallContext context);

/// The object whose address the app has sent back.
template <typename T>
T* get_object(Lane& lane) {
  return reinterpret_cast<T*>(lane.get<core::RemoteHandle>());  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace tenon::helper
