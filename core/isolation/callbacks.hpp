// The app's answers to what an isolated plugin asks of its host during a call.
#pragma once

#include <optional>

#include <tenon/plugin.h>

#include "formats/mapped_file.hpp"
#include "isolation/channel.hpp"
#include "loader/host_call.hpp"

namespace tenon::core {

/// A compilation whose packings are made and kept in a helper.
class IsolatedCompileServices : public CompileServices {
 public:
  /// Null unless the call that has this host makes a program.
  static IsolatedCompileServices* of(const tenon_host* host);

  virtual SavedPackings saved_packings() const = 0;

  /// The bytes of a packing that the helper lacks, from a .tenon file. If a file is being recorded,
  /// this has the packing filled for it.
  virtual std::optional<SharedBytes> find_saved(const tenon_packing& packing) = 0;

  /// Accounts for a packing that the program uses.
  virtual void note_remote(const tenon_packing& packing) = 0;

 protected:
  ~IsolatedCompileServices() = default;
};

/// Reads the callback that has come, and writes its answer. `host` may be null.
void answer_callback(Channel& channel, Message callback, const tenon_host* host, const Log& log);

}  // namespace tenon::core
