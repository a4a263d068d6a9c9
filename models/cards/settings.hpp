#pragma once

#include <deque>

#include "models/cards/request.hpp"
#include "models/support/yaml.hpp"
#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// One section of a card, such as `input`, gathered from every source. The first value offered for a key
/// stays, and each value's where() is its origin. Settings that have been read are the ones in force.
class Settings {
 public:
  void offer(std::string_view key, Yaml value);
  /// `text` is YAML.
  void offer(std::string_view key, std::string_view text, std::string origin);
  /// For what a user wrote under a card's own keys, which expect_keys() holds to account.
  void offer_written(const Yaml& key, Yaml value);
  void offer_all(const Settings& weaker);

  void forget(std::string_view key);

  bool has(std::string_view key) const { return peek(key) != nullptr; }
  /// Does not count as reading.
  const Yaml* peek(std::string_view key) const;
  void expect_keys(const std::vector<std::string>& known) const;
  /// An error that names those of the keys that no source gives.
  void require(std::string_view section, const std::vector<std::string>& keys) const;

  const Yaml* find(std::string_view key);
  const Yaml& get(std::string_view key, std::string_view fallback);
  /// These also check the range.
  int integer(std::string_view key, int fallback, int least, int most);
  float fraction(std::string_view key, float fallback);

  /// Adds what has been read, with `section` before each key.
  void report(std::string_view section, std::vector<SettingOrigin>& origins) const;

 private:
  struct Entry {
    Yaml key;
    Yaml value;
    bool written = false;
    bool read = false;
  };
  /// A deque, so that values stay where they are.
  std::deque<Entry> entries_;
};

/// What one source, or several merged, says about a model.
struct SettingsLayer {
  Settings input;
  /// By input name.
  Settings constants;
  std::vector<Settings> decoders;

  /// The first decoder's, which is made if there is none.
  Settings& decoder();
  /// The strongest source that has decoders sets their number. A weaker one fills in those that read the same
  /// output, or else the only one.
  void merge(const SettingsLayer& weaker);
};

/// A value that is not from a YAML file, whose where() is `origin`.
Yaml made_value(std::string_view yaml, std::string origin);
Yaml made_text(std::string text, std::string origin);
Yaml made_list(const std::vector<std::string>& texts, std::string origin);
/// An error if a list or a map of settings has too many entries. They are compared pair by pair, and each may
/// bring thousands of labels.
const Yaml& with_few_entries(const Yaml& value);
/// One number, or a list of them.
std::vector<float> numbers_of(const Yaml& value);
/// The index of the port of that name. If there is none, the error lists the `kind` ("input") that there are.
std::size_t port_index(const Ports& ports, const Yaml& name, std::string_view kind);

}  // namespace ocellus
