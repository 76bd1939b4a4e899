#include "ddk_library.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <dirent.h>
#include <dlfcn.h>

#include <tenon/sdk/error.hpp>

namespace tenon::npu {
namespace {

std::string from_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

/// Empty if the path does not exist.
std::string resolve(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path.c_str(), nullptr), std::free);
  return resolved ? resolved.get() : "";
}

std::string folder_of_plugin() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<const void*>(&folder_of_plugin), &info) == 0) {
    return "";
  }
  const std::string path = resolve(info.dli_fname);
  return path.substr(0, path.rfind('/'));
}

std::vector<std::string> usual_folders(const std::string& plugin) {
  std::vector<std::string> folders;
  if (const std::string beside = folder_of_plugin(); !beside.empty()) {
    folders.push_back(beside + "/" + plugin);
  }
  // A relative path would lead into the working directory.
  if (const std::string data = from_environment("XDG_DATA_HOME"); data.starts_with('/')) {
    folders.push_back(data + "/tenon/ddk/" + plugin);
  } else if (const std::string home = from_environment("HOME"); home.starts_with('/')) {
    folders.push_back(home + "/.local/share/tenon/ddk/" + plugin);
  }
  return folders;
}

}  // namespace

std::string find_library(const std::string& folder, const std::string& file) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  std::string best;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    // The plain name sorts before any with a version.
    if ((name == file || name.starts_with(file + '.')) && (best.empty() || name < best)) {
      best = name;
    }
  }
  return best.empty() ? best : folder + '/' + best;
}

std::string find_ddk(const std::string& plugin, const std::string& file) {
  std::string variable = "TENON_" + plugin + "_DDK";
  std::ranges::transform(variable, variable.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  const std::string install = "install it with `scripts/install-ddk " + plugin + "`";

  if (const std::string named = from_environment(variable); !named.empty()) {
    if (find_library(named, file).empty()) {
      throw Error(TENON_UNSUPPORTED, "its DDK is missing: " + variable + " names " + named +
                                         ", which has no " + file +
                                         "; correct that, or unset it and " + install);
    }
    return resolve(named);
  }
  std::string searched;
  for (const std::string& folder : usual_folders(plugin)) {
    if (!find_library(folder, file).empty()) {
      return resolve(folder);
    }
    searched += (searched.empty() ? " in " : " or ") + folder;
  }
  throw Error(TENON_UNSUPPORTED, "its DDK is not installed: there is no " + file + searched + "; " +
                                     install + ", or name its folder in " + variable);
}

DdkLibrary::DdkLibrary(std::string path)
    : path_(std::move(path)), handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    throw Error(TENON_UNSUPPORTED, std::string("its DDK cannot be loaded: ") + dlerror());
  }
}

void* DdkLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) {
    throw Error(TENON_UNSUPPORTED, "its DDK is too old: " + path_ + " has no " + name +
                                       "; install a newer one with scripts/install-ddk");
  }
  return address;
}

}  // namespace tenon::npu
