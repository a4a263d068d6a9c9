// A model's settings, merged in order of priority from several sources: the user's overrides, the model's
// card (a YAML file that describes its input and its decoders), its metadata and so on.
#pragma once

#include <deque>
#include <set>

#include "models/cards/request.hpp"
#include "models/support/yaml.hpp"
#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// One section of a card, such as `input`, merged from every source. The first value offered for a key wins,
/// so sources are offered from the highest priority down. Each value's where() is its origin. A setting
/// counts as used once it has been read.
class Settings {
 public:
  void offer(std::string_view key, Yaml value);
  /// Parses `text` as YAML and offers the value.
  void offer(std::string_view key, std::string_view text, std::string origin);
  /// Offers a setting whose key the user typed. expect_keys() validates only these keys.
  void offer_from_user(const Yaml& key, Yaml value);
  void offer_all(const Settings& lower_priority);
  /// Offers `problem` in place of a value, for a source that sets `key` in a way that is not supported. No
  /// source of lower priority then gives the key, and reading it is an error.
  void refuse(std::string_view key, std::string problem);

  void forget(std::string_view key);

  bool has(std::string_view key) const { return peek(key) != nullptr; }
  bool is_from_user(std::string_view key) const;
  /// Like find(), but does not mark the setting as read.
  const Yaml* peek(std::string_view key) const;
  void expect_keys(const std::vector<std::string>& known) const;
  /// Fails if any of `keys` has no value, and names the missing ones.
  void require(std::string_view section, const std::vector<std::string>& keys);
  /// The keys that were needed, but were missing or refused.
  const std::set<std::string>& unsettled() const { return unsettled_; }

  /// These mark the setting as read. get() first offers `fallback`, which is YAML text, as the default.
  const Yaml* find(std::string_view key);
  const Yaml& get(std::string_view key, std::string_view fallback);
  /// Like get(), but these also check the range. A fraction is from 0 to 1.
  int integer(std::string_view key, int fallback, int min, int max);
  float fraction(std::string_view key, float fallback);

  /// Appends the settings that have been read to `origins`, with `section` before each key.
  void report(std::string_view section, std::vector<SettingOrigin>& origins) const;

 private:
  struct Entry {
    Yaml key;
    Yaml value;
    bool from_user = false;
    bool read = false;
    /// Why the key is refused, or empty.
    std::string problem;
  };
  /// This is a deque so that pointers to values stay valid when entries are added.
  std::deque<Entry> entries_;
  std::set<std::string> unsettled_;
};

/// All the settings of a model from one source, or from several merged sources.
struct SettingsLayer {
  Settings input;
  /// The values of constant inputs, by input name.
  Settings constants;
  std::vector<Settings> decoders;

  /// Returns the first decoder's settings, creating them if there are none.
  Settings& decoder();
  /// Adds the settings that this layer lacks. The first source that has decoders sets their number. Decoders
  /// are matched by their `output`; if one names no output, they match only when each layer has exactly one.
  void merge(const SettingsLayer& lower_priority);
};

/// These create values that do not come from a YAML file. Their where() is `origin`.
Yaml yaml_value(std::string_view yaml, std::string origin);
Yaml yaml_text(std::string text, std::string origin);
Yaml yaml_list(const std::vector<std::string>& texts, std::string origin);
/// Returns `value`, or fails if the list or map has too many entries. The limit bounds time and memory:
/// entries are compared pairwise, and each may load thousands of labels.
const Yaml& check_entry_limit(const Yaml& value);
/// Reads one number, or a list of numbers.
std::vector<float> numbers_of(const Yaml& value);
/// Returns the index of the port called `name`. `kind` is "input" or "output", for the error message.
std::size_t port_index(const Ports& ports, const Yaml& name, std::string_view kind);

}  // namespace ocellus
