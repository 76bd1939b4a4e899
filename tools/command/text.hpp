// Tables, lists and quantities for people.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::tools {

class Table {
 public:
  /// A heading that begins with ">" aligns its column to the right.
  explicit Table(std::vector<std::string> headings);

  /// A cell may have several lines.
  void add(std::vector<std::string> cells);

  /// Indented by two spaces, with a newline after each row.
  std::string text() const;

  /// The headings, and then a row for each line.
  const std::vector<std::vector<std::string>>& rows() const { return rows_; }
  bool aligns_right(size_t column) const { return aligns_right_[column]; }

 private:
  std::vector<bool> aligns_right_;
  std::vector<std::vector<std::string>> rows_;
};

std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// "1 step" or "2 steps".
std::string counted(size_t count, std::string_view noun);

/// At least three significant digits, and no exponent.
std::string decimal_text(double value);

/// In B, KiB, MiB or GiB.
std::string bytes_text(double bytes);

}  // namespace tenon::tools
