#pragma once

#include <functional>
#include <set>
#include <tuple>

#include "models/support/yaml.hpp"

namespace ocellus::pipeline {

/// The state shared by the functions that read a pipeline file. It collects errors instead of stopping at the
/// first, so that one pass reports them all.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& file, const std::filesystem::path& output_folder = {})
      : file_(file), output_folder_(output_folder.empty() ? folder() : output_folder) {}

  /// Runs `work`, and records an Error that it throws. Returns true if no error was recorded meanwhile.
  bool attempt(const std::function<void()>& work);
  /// `text` starts with a position in the file, if it has one.
  void add_error(const std::string& text);
  /// Records an error for each unknown key. Throws an Error if `map` is not a map.
  void expect_keys(const Yaml& map, const std::vector<std::string>& known);
  std::size_t error_count() const { return error_count_; }
  void throw_errors() const;

  /// The folder against which relative paths in the file are resolved.
  std::filesystem::path folder() const { return file_.parent_path(); }
  /// The same for the paths that are written.
  const std::filesystem::path& output_folder() const { return output_folder_; }

 private:
  std::filesystem::path file_;
  std::filesystem::path output_folder_;
  /// Sorted by line and column. As this is a set, an error that affects many sources is reported once.
  std::set<std::tuple<int, int, std::string>> errors_;
  std::size_t error_count_ = 0;
};

/// Replaces ${NAME} and ${NAME:-default} in the values from the environment, and $${ with ${. This happens
/// after parsing, so a variable can never change the file's structure.
Yaml expanded(Yaml value);
/// The expanded text of a scalar, which may not be empty. `what` describes it in an error message.
std::string text_of(const Yaml& value, std::string_view what);
/// Splits a list item `- key: value` into its key and value. For a bare `- key`, the value is null.
std::pair<Yaml, Yaml> entry_of(const Yaml& item, std::string_view what);

}  // namespace ocellus::pipeline
