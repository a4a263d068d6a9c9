#pragma once

#include <map>
#include <optional>
#include <string>

#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

/// Decides which settings are errors. One line of a pipeline file can apply to many sources, as a step or a
/// YAML anchor does. A line with no effect is an error only if it has none in any of them.
class SharedSettings {
 public:
  /// Call this each time that the setting written at `position` applies, whether or not it is of use.
  void add_use(const std::string& position) { ++uses_[position]; }
  /// Records that the setting has no effect in one source. `subject` tells its problems apart, such as the
  /// items of a list. A problem is not reported unless some source gives it a text.
  void add_useless(const std::string& position, const std::string& subject, const std::string& text);
  /// Adds a problem that is an error even if only this source has it.
  void add_mistake(const std::string& position, const std::string& subject, const std::string& text,
                   const std::string& source);
  void report(Reader& reader) const;

 private:
  struct Problem {
    std::string text;
    int count = 0;
    /// The first source in which it is a mistake, if there is one.
    std::optional<std::string> source;
  };

  std::map<std::string, int> uses_;
  std::map<std::pair<std::string, std::string>, Problem> problems_;
};

}  // namespace ocellus::pipeline
