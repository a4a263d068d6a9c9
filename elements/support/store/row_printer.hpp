// Prints rows as a table, as lines of JSON or as CSV. No text can act on a terminal or in a spreadsheet.
#pragma once

#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

enum class RowFormat : std::uint8_t { table, json, csv };

class RowPrinter {
 public:
  struct Column {
    std::string name;
    bool is_number = false;
    /// Whether JSON has the field even if it is empty.
    bool is_always_there = false;
  };

  RowPrinter(RowFormat format, std::vector<Column> columns, std::FILE* file);

  /// Takes a cell for each column.
  void add(std::initializer_list<std::string_view> cells);
  /// Writes the rows so far. A table's columns are as wide as the rows up to here need.
  void flush();

 private:
  struct Cell {
    /// Where the cell ends in `text_`, and how many of a terminal's columns it takes.
    std::size_t end = 0;
    std::size_t width = 0;
  };

  void add_cell(std::size_t column, std::string_view text);
  std::string aligned_rows() const;

  RowFormat format_;
  std::vector<Column> columns_;
  std::FILE* file_;
  std::string text_;
  /// What goes before each column's value in JSON.
  std::vector<std::string> json_keys_;
  /// These two are for a table.
  std::vector<Cell> cells_;
  std::vector<std::size_t> widths_;
};

}  // namespace ocellus
