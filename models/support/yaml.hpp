#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A YAML value that knows where it was written. Aliases and merge keys are already expanded, and a map has
/// no key twice. Every error starts with where().
struct Yaml {
  static constexpr std::size_t max_depth = 64;
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string scalar;
  /// A list's items, or a map's values.
  std::vector<Yaml> items;
  /// A map's keys, all scalars, in step with `items`.
  std::vector<Yaml> keys;
  std::shared_ptr<const std::string> source;
  /// From 1; 0 for a value that is not from a file.
  int line = 0;
  int column = 0;

  /// One document, of at most max_text_bytes and max_depth levels once its aliases are expanded.
  static Yaml load(const std::filesystem::path& path);
  static Yaml parse(std::string_view text, std::string source);

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  /// As file:line:column.
  std::string where() const;
  [[noreturn]] void fail(std::string_view problem) const;
  /// Fails with "expected `what`, found ...".
  [[noreturn]] void fail_expecting(std::string_view what) const;

  /// A value of another kind is an error. A number is finite.
  const std::string& text() const;
  double number() const;
  std::int64_t integer() const;
  bool boolean() const;
  const std::vector<Yaml>& list() const;
  /// The index of this word among `words`, in any case.
  std::size_t choice(const std::vector<std::string>& words) const;

  /// These take null as an empty map; any other kind is an error. find() gives null for a missing key.
  const Yaml* find(std::string_view key) const;
  const Yaml& at(std::string_view key) const;
  /// A message, with a suggestion, for each key that is not known.
  std::vector<std::string> unknown_keys(const std::vector<std::string>& known) const;
  /// Fails with the first of those.
  void expect_keys(const std::vector<std::string>& known) const;
};

/// On one line, as {a: [1, 2]}. Parsing it gives the same value.
std::string to_string(const Yaml& value);

}  // namespace ocellus
