// Finding a vendor's DDK, and opening its libraries.
#pragma once

#include <string>

namespace tenon::npu {

/// The folder that holds the library `file` (or `file` with a version after it) of a plugin's DDK.
/// It is $TENON_<PLUGIN>_DDK if that is set, and then no other. Otherwise it is <plugin>/ beside
/// the plugin's library, or else tenon/ddk/<plugin>/ in the user's data folder, where
/// scripts/install-ddk puts it. Throws TENON_UNSUPPORTED with what to install.
std::string find_ddk(const std::string& plugin, const std::string& file);

/// The path of `file` in `folder`, or else of `file` with a version after it; empty for neither.
std::string find_library(const std::string& folder, const std::string& file);

/// A library whose symbols are its own. It is never unloaded, since DDKs leave threads behind.
class DdkLibrary {
 public:
  /// Throws TENON_UNSUPPORTED with the loader's reason.
  explicit DdkLibrary(std::string path);

  const std::string& path() const { return path_; }

  /// Throws TENON_UNSUPPORTED if the DDK is too old to have the function.
  template <typename Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  std::string path_;
  void* handle_;
};

}  // namespace tenon::npu
