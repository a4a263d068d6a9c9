#include "elements/support/store/row_printer.hpp"

#include <glib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Whether a terminal would obey the character: C0 and C1 controls, and those that reorder text.
bool is_control(gunichar each) {
  return each < 0x20 || (each >= 0x7f && each < 0xa0) || (each >= 0x2028 && each <= 0x202e) ||
         (each >= 0x2066 && each <= 0x2069);
}

/// A spreadsheet also takes the full-width forms of these for the start of a formula.
bool starts_formula(gunichar each) {
  return std::u32string_view(U"=+-@＝＋－＠").find(static_cast<char32_t>(each)) != std::u32string_view::npos;
}

/// Whether every format takes the text as it is, which is true of nearly all.
bool is_plain(std::string_view text) {
  static constexpr auto plain_bytes = [] {
    std::array<bool, 256> table{};
    for (std::size_t byte = ' '; byte <= '~'; ++byte)
      table.at(byte) = byte != '"' && byte != '\\' && byte != ',' && byte != ';';
    return table;
  }();
  return std::ranges::all_of(text, [](unsigned char byte) { return plain_bytes[byte]; }) &&
         (text.empty() || g_ascii_isalnum(text.front()) || text.front() == '/');
}

/// Visits each character with its bytes. One that is not UTF-8 becomes U+FFFD.
template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const gunichar each =
        text.front() == '\0' ? 0 : g_utf8_get_char_validated(&text.front(), std::ssize(text));
    const bool is_valid = each <= 0x10ffff;
    const auto size = is_valid ? static_cast<std::size_t>(g_unichar_to_utf8(each, nullptr)) : 1;
    visit(is_valid ? each : 0xfffd, is_valid ? text.substr(0, size) : "\xef\xbf\xbd");
    text.remove_prefix(size);
  }
}

std::string visible(gunichar control) {
  return control < 0x100 ? message("\\x{:02x}", control) : message("\\u{:04x}", control);
}

/// Returns the width of what it has added.
std::size_t add_table_text(std::string_view text, std::string& out) {
  std::size_t width = 0;
  for_each_character(text, [&](gunichar each, std::string_view bytes) {
    if (is_control(each)) {
      out += visible(each);
      width += visible(each).size();
    } else {
      out += bytes;
      width += g_unichar_iszerowidth(each) ? 0U : g_unichar_iswide(each) ? 2U : 1U;
    }
  });
  return width;
}

void add_json_text(std::string_view text, std::string& out) {
  for_each_character(text, [&](gunichar each, std::string_view bytes) {
    if (each == '"' || each == '\\') out += '\\';
    is_control(each) ? out += message("\\u{:04x}", each) : out += bytes;
  });
}

/// An apostrophe makes a spreadsheet read a formula as text. One that is set to split at semicolons ignores
/// our quotes, so a cell may also start after a semicolon or a line break.
void add_csv_text(std::string_view text, std::string& out) {
  const bool is_quoted = text.find_first_of("\",;\n") != std::string_view::npos;
  if (is_quoted) out += '"';
  bool may_start_cell = true;
  for_each_character(text, [&](gunichar each, std::string_view bytes) {
    if (may_start_cell && starts_formula(each)) out += '\'';
    may_start_cell =
        each == ';' || each == '\n' || (may_start_cell && (g_unichar_isspace(each) || each == '"'));
    if (each == '"') out += '"';
    is_control(each)&& each != '\n' ? out += visible(each) : out += bytes;
  });
  if (is_quoted) out += '"';
}

}  // namespace

RowPrinter::RowPrinter(RowFormat format, std::vector<Column> columns, std::FILE* file)
    : format_(format), columns_(std::move(columns)), file_(file), widths_(columns_.size()) {
  for (const Column& column : columns_)
    json_keys_.push_back(message(R"("{}":{})", column.name, column.is_number ? "" : "\""));
  if (format_ == RowFormat::json) return;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    std::string name = columns_[column].name;
    if (format_ == RowFormat::table) std::ranges::transform(name, name.begin(), g_ascii_toupper);
    add_cell(column, name);
  }
  if (format_ == RowFormat::csv) text_ += '\n';
}

void RowPrinter::add(std::initializer_list<std::string_view> cells) {
  if (format_ == RowFormat::json) text_ += '{';
  std::size_t column = 0;
  for (const std::string_view cell : cells) add_cell(column++, cell);
  if (format_ == RowFormat::json) text_ += '}';
  if (format_ != RowFormat::table) text_ += '\n';
}

void RowPrinter::add_cell(std::size_t column, std::string_view text) {
  const Column& type = columns_[column];
  const bool needs_care = !type.is_number && !is_plain(text);
  if (format_ == RowFormat::table) {
    if (!needs_care) text_ += text;
    const std::size_t width = needs_care ? add_table_text(text, text_) : text.size();
    cells_.push_back({text_.size(), width});
    widths_[column] = std::max(widths_[column], width);
  } else if (format_ == RowFormat::csv) {
    if (column > 0) text_ += ',';
    needs_care ? add_csv_text(text, text_) : void(text_ += text);
  } else if (!text.empty() || type.is_always_there) {
    if (text_.back() != '{') text_ += ',';
    text_ += json_keys_[column];
    needs_care ? add_json_text(text, text_) : void(text_ += text);
    if (!type.is_number) text_ += '"';
  }
}

std::string RowPrinter::aligned_rows() const {
  std::string rows;
  std::size_t start = 0;
  // Spaces are added only before a cell that has text, so that no line ends with them.
  std::size_t spaces = 0;
  std::size_t column = 0;
  for (const Cell& cell : cells_) {
    const std::size_t padding = widths_[column] - cell.width;
    const std::size_t before = columns_[column].is_number ? padding : 0;
    spaces += before;
    if (cell.end > start) rows.append(std::exchange(spaces, 0), ' ').append(text_, start, cell.end - start);
    spaces += padding - before + 2;
    start = cell.end;
    if (++column < columns_.size()) continue;
    rows += '\n';
    column = spaces = 0;
  }
  return rows;
}

void RowPrinter::flush() {
  if (format_ == RowFormat::table) text_ = aligned_rows();
  if (std::fwrite(text_.data(), 1, text_.size(), file_) != text_.size())
    fail_as(ErrorKind::write, "cannot write to the standard output");
  text_.clear();
  cells_.clear();
}

}  // namespace ocellus
