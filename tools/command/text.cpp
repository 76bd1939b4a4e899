#include "tools/command/text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

namespace tenon::tools {
namespace {

/// Terminal columns, judged by each character's first byte: U+3000 to U+DFFF are East Asian and
/// take two.
size_t display_width(std::string_view text) {
  size_t width = 0;
  for (const unsigned char byte : text) {
    if (byte >= 0xE3 && byte <= 0xED) {
      width += 2;
    } else if ((byte & 0xC0) != 0x80) {
      width += 1;
    }
  }
  return width;
}

}  // namespace

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    aligns_right_.push_back(heading.starts_with('>'));
    heading.erase(0, aligns_right_.back() ? 1 : 0);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(aligns_right_.size());
  do {
    std::vector<std::string>& row = rows_.emplace_back();
    for (std::string& cell : cells) {
      row.push_back(cell.substr(0, cell.find('\n')));
      cell.erase(0, row.back().size() + 1);
    }
  } while (!std::ranges::all_of(cells, [](const std::string& cell) { return cell.empty(); }));
}

std::string Table::text() const {
  std::vector<size_t> widths(aligns_right_.size());
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row[column]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - display_width(row[column]), ' ');
      text += "  ";
      text += aligns_right_[column] ? padding + row[column] : row[column] + padding;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    text += i == 0 ? "" : separator;
    text += items[i];
  }
  return text;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string decimal_text(double value) {
  int decimals = 0;
  double bound = 100;
  while (value > 0 && value < bound && decimals < 6) {
    bound /= 10;
    ++decimals;
  }
  return fmt::format("{:.{}f}", value, decimals);
}

std::string bytes_text(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB"};
  size_t unit = 0;
  while (bytes >= 1024 && unit + 1 < kUnits.size()) {
    bytes /= 1024;
    ++unit;
  }
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

}  // namespace tenon::tools
