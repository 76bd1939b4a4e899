// How each operator of Paddle 3's PIR is spelled as one of ProgramDesc's, so that one lowering
// serves both.
#pragma once

#include <string_view>

namespace tenon::core::paddle {

/// The lists are words with spaces between.
struct Translation {
  std::string_view pir;
  std::string_view type;              ///< Empty if it is the same.
  std::string_view operands = "X Y";  ///< The slot or attribute that each one is.
  std::string_view attributes = {};   ///< PIR=OLD renames one, and OLD:1 adds a flag.
  std::string_view results = "Out";
};

/// For a name without its dialect, and without the underscore of an in-place form. An operator
/// that is not listed keeps its name and the defaults.
Translation translation_of(std::string_view pir);

}  // namespace tenon::core::paddle
