#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/tenon/reader.hpp"
#include "schedule/backend_list.hpp"

namespace tenon::core {

using Warn = std::function<void(const std::string&)>;

/// Gives each backend the file's checksums and the section that fits it. Now or later, `warn` hears
/// of all that must be compiled again. In strict mode that is an error for an NPU.
void attach_sections(const std::shared_ptr<const SavedModel>& saved, const BackendList& backends,
                     const Options& options, const Warn& warn);

}  // namespace tenon::core
