// What an app and a helper say to each other. The app sends a request, answers any callbacks, and
// gets Done. The helper trusts the app; the app checks all that it reads.
#pragma once

#include <cstdint>

namespace tenon::core {

/// The helper's first argument. Change it with any message, or with the mailbox's layout.
inline constexpr const char* kProtocol = "--protocol=1";

enum class Message : uint32_t {
  // Requests, each for the plugin's call of that name.
  Load = 1,
  ListDevices,
  Open,
  Supports,
  Compile,
  Reshape,
  ImportProgram,
  ExportProgram,
  CreateRunner,
  Run,
  DestroyRunner,
  DestroyProgram,
  Close,
  Unload,

  // Callbacks, each of which gets an Answer.
  Progress,
  CacheLoad,
  CacheStore,
  FindPacking,
  Answer,

  /// How many lines have been logged, a status, and then a message or the request's results.
  Done
};

/// A plugin's object, by its address in the helper. The app only ever hands it back.
using RemoteHandle = uint64_t;

/// The optional parts of the ABI that a plugin has.
enum : uint32_t {
  kHasDescribe = 1 << 0,
  kHasReshape = 1 << 1,
  kHasRunners = 1 << 2,
  kHasBuffers = 1 << 3,
  kHasExport = 1 << 4
};

/// What a .tenon file has to do with the packings of a compilation.
enum class SavedPackings : uint32_t { None, Read, Recorded };

}  // namespace tenon::core
