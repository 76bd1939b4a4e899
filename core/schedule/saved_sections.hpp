#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/tenon/reader.hpp"
#include "schedule/backend_list.hpp"

namespace tenon::core {

/// Gives each backend the file's checksums and the section that fits it. Now or later, `warn` hears
/// of all that must be compiled again.
void attach_sections(const std::shared_ptr<const SavedModel>& saved, const BackendList& backends,
                     bool uses_sections, const std::function<void(const std::string&)>& warn);

}  // namespace tenon::core
