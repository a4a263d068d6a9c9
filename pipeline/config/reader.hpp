#pragma once

#include <functional>
#include <set>
#include <tuple>

#include "models/support/yaml.hpp"

namespace ocellus::pipeline {

/// What every part of reading a pipeline file needs. It collects mistakes, so that one pass finds them all.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& file) : file_(file) {}

  /// An Error from `work` becomes a mistake. Returns whether there was none.
  bool attempt(const std::function<void()>& work);
  /// `text` starts with a position in the file, if it has one.
  void add_mistake(const std::string& text);
  /// Each key that is not known is a mistake. Anything but a map is an Error.
  void expect_keys(const Yaml& map, const std::vector<std::string>& known);
  std::size_t mistakes_noted() const { return noted_; }
  void throw_mistakes() const;

  /// What the file's paths are relative to.
  std::filesystem::path folder() const { return file_.parent_path(); }

 private:
  std::filesystem::path file_;
  /// By line and column. What is wrong for many sources is said once.
  std::set<std::tuple<int, int, std::string>> mistakes_;
  std::size_t noted_ = 0;
};

/// With ${NAME} and ${NAME:-default} in its values replaced from the environment, and $${ by ${. The file is
/// parsed first, so a variable can never change its structure.
Yaml expanded(Yaml value);
/// The expanded text of a scalar, which may not be empty. `what` is what was expected.
std::string text_of(const Yaml& value, std::string_view what);
/// The key and value of `- key: value`, or the word of `- key` and a null.
std::pair<Yaml, Yaml> entry_of(const Yaml& item, std::string_view what);

}  // namespace ocellus::pipeline
