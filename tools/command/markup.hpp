// Pieces of HTML and XML.
#pragma once

#include <string>
#include <string_view>

#include "tools/command/text.hpp"

namespace tenon::tools {

/// Safe as an element's content and as a quoted attribute.
std::string escaped(std::string_view text);

/// The start of a page that loads nothing else. `style` adds to the common rules.
std::string page_head(std::string_view title, std::string_view style);

std::string paragraph(std::string_view text);
std::string table_html(const Table& table);
std::string folded_table(const char* summary, const Table& table);

}  // namespace tenon::tools
