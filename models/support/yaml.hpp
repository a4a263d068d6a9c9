// A YAML tree whose errors name the file, line and column.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A YAML value with its position in the source. Aliases and merge keys are already expanded, and a map has
/// no duplicate keys. Every error message starts with where().
struct Yaml {
  static constexpr std::size_t max_depth = 64;
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string scalar;
  /// A list's items, or a map's values.
  std::vector<Yaml> items;
  /// A map's keys, which are all scalars. keys[i] belongs to items[i].
  std::vector<Yaml> keys;
  /// The file's path, or other words for where the value came from, such as "default".
  std::shared_ptr<const std::string> source;
  /// The line and column count from 1. The line is 0 for a value that is not from a file.
  int line = 0;
  int column = 0;

  /// These read one document, which may have at most max_text_bytes and max_depth levels once its aliases are
  /// expanded.
  static Yaml load(const std::filesystem::path& path);
  static Yaml parse(std::string_view text, std::string source);

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  /// Returns the position as file:line:column, or only the source if the line is 0.
  std::string where() const;
  [[noreturn]] void fail(std::string_view problem) const;
  /// Fails with "expected `what`, found ...".
  [[noreturn]] void fail_expecting(std::string_view what) const;

  /// These fail if the value is of another kind. number() also rejects infinity and NaN.
  const std::string& text() const;
  double number() const;
  std::int64_t integer() const;
  /// A number of seconds, or a duration with a unit: 500ms, 90s, 10m, 24h, 30d or 2w.
  double seconds() const;
  /// A size with a unit, such as 500MB or 2GiB. Only 0 needs none.
  double bytes() const;
  bool boolean() const;
  const std::vector<Yaml>& list() const;
  /// Returns the index of this value in `words`, ignoring case. Any other value is an error.
  std::size_t choice(const std::vector<std::string>& words) const;

  /// These treat a null value as an empty map, and fail for a list or a scalar. For a missing key, find()
  /// returns nullptr and at() fails.
  const Yaml* find(std::string_view key) const;
  const Yaml& at(std::string_view key) const;
  /// Returns an error message, with a suggestion, for each key that is not in `known`.
  std::vector<std::string> unknown_keys(const std::vector<std::string>& known) const;
  /// Fails with the first message of unknown_keys(), if there is one.
  void expect_keys(const std::vector<std::string>& known) const;
};

/// Writes the value on one line, such as {a: [1, 2]}. Parsing that gives the same value.
std::string to_string(const Yaml& value);

}  // namespace ocellus
