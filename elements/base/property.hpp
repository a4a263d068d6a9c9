// Declares an element's properties in one table. The GParamSpecs, the YAML validation and the reference in
// the manual are all generated from it.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <variant>

#include "models/support/yaml.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Holds a flag, an integer or a number. Every other kind of property is held as text.
using PropertyValue = std::variant<bool, std::int64_t, double, std::string>;
/// Values by property name. A property that is missing has its default.
using PropertyValues = std::map<std::string, PropertyValue, std::less<>>;

/// Formats a value as gst-launch reads it, without quoting.
std::string value_text(const PropertyValue& value);

/// What a number counts. In YAML it is written with a unit, as in 10m or 5GB.
enum class Unit : std::uint8_t { none, seconds, bytes };

struct Property {
  enum class Kind : std::uint8_t {
    flag,
    integer,
    number,
    text,
    /// A file path. In YAML it is relative to the YAML file, except that "-" and "" stay as they are.
    path,
    /// The name of a model in the model zoo, or a path.
    model,
    /// One of `choices`.
    choice,
    /// A list of strings, written as a,b or as ["a, and more", b].
    list,
    /// Any YAML value, as its text on one line.
    structured,
  };
  /// The value that means "not set" for an optional number.
  static constexpr double unset = -1;

  std::string name;
  std::string help;
  Kind kind = Kind::text;
  /// The default value.
  PropertyValue initial;
  double minimum = 0;
  double maximum = std::numeric_limits<int>::max();
  Unit unit = Unit::none;
  std::vector<std::string> choices;
  /// The placeholders that the element fills in, such as "stream" for {stream}.
  std::vector<std::string> placeholders;
  bool required = false;
  /// Whether it may change while the element runs.
  bool live = false;
  /// Stores a value in the element's settings. Throws if the value cannot be parsed.
  std::function<void(void* settings, const PropertyValue& value)> store;

  /// Chainable setters, to call on the result of PropertyTable::add().
  Property& range(double low, double high);
  Property& in(Unit number_unit);
  Property& as(Kind text_kind);
  /// Names the values of an enum, in order.
  Property& one_of(std::vector<std::string> items);
  /// Sets `placeholders`.
  Property& fills(std::vector<std::string> names);
  Property& require();
  Property& while_playing();

  /// Reads the value from a YAML file that is in `folder`. An invalid value throws an error that names its
  /// line.
  PropertyValue read(const Yaml& value, const std::filesystem::path& folder) const;
  /// Throws if the text has a placeholder that is neither one of `placeholders` nor of `more`. A path is
  /// relative to `folder`.
  void expect_known_placeholders(const std::string& text, const std::filesystem::path& folder = {},
                                 std::vector<std::string> more = {}) const;
};

/// These read a key inside a structured property, as a list property and a property in seconds are read.
std::vector<std::string> read_string_list(const Yaml& value);
double read_duration(const Yaml& value);

namespace detail {

std::vector<std::string> parse_list(const std::string& text, const std::string& property);
std::string list_text(const std::vector<std::string>& items);

/// Derives a property's kind and default from the type and the initial value of its member.
template <class Value>
std::pair<Property::Kind, PropertyValue> describe_member(const Value& value) {
  using enum Property::Kind;
  if constexpr (std::is_same_v<Value, bool>) {
    return {flag, value};
  } else if constexpr (std::is_same_v<Value, std::optional<bool>>) {
    return {flag, value.value_or(false)};
  } else if constexpr (std::is_enum_v<Value>) {
    return {choice, static_cast<std::int64_t>(value)};
  } else if constexpr (std::is_integral_v<Value>) {
    return {integer, std::int64_t{value}};
  } else if constexpr (std::is_same_v<Value, double>) {
    return {number, value};
  } else if constexpr (std::is_same_v<Value, std::optional<double>>) {
    return {number, value.value_or(Property::unset)};
  } else if constexpr (std::is_same_v<Value, std::filesystem::path>) {
    return {path, value.string()};
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    return {list, list_text(value)};
  } else if constexpr (std::is_same_v<Value, Yaml>) {
    return {structured, std::string()};
  } else {
    return {text, value};
  }
}

/// Converts a property value to the member's type. A choice is passed as its index.
template <class Value>
Value member_from(const PropertyValue& value, const std::string& property) {
  if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, double>) {
    return std::get<Value>(value);
  } else if constexpr (std::is_same_v<Value, std::optional<bool>>) {
    return std::get<bool>(value);
  } else if constexpr (std::is_enum_v<Value> || std::is_integral_v<Value>) {
    return static_cast<Value>(std::get<std::int64_t>(value));
  } else if constexpr (std::is_same_v<Value, std::optional<double>>) {
    return std::get<double>(value) < 0 ? Value() : Value(std::get<double>(value));
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    return parse_list(std::get<std::string>(value), property);
  } else if constexpr (std::is_same_v<Value, Yaml>) {
    return Yaml::parse(std::get<std::string>(value), property);
  } else {
    return std::get<std::string>(value);
  }
}

}  // namespace detail

/// Binds properties to the members of `Settings`, whose initialisers are the defaults. A member is a bool, an
/// int, a double, an optional double, an enum, a string, a path, a vector of strings or a Yaml.
template <class Settings>
struct PropertyTable {
  std::vector<Property> rows;

  template <class Value, class Class>
  Property& add(const std::string& name, Value Class::* member, const std::string& help) {
    static const Settings defaults{};
    auto [kind, initial] = detail::describe_member(defaults.*member);
    const auto store = [member, name](void* settings, const PropertyValue& value) {
      static_cast<Settings*>(settings)->*member = detail::member_from<Value>(value, name);
    };
    return rows.emplace_back(
        Property{.name = name, .help = help, .kind = kind, .initial = std::move(initial), .store = store});
  }

  /// Adds the rows of a base class of the settings, which several elements share.
  template <class Part>
  void include() {
    PropertyTable<Part> part;
    Part::properties(part);
    for (Property& row : part.rows) {
      row.store = [store = std::move(row.store)](void* settings, const PropertyValue& value) {
        store(static_cast<Part*>(static_cast<Settings*>(settings)), value);
      };
      rows.push_back(std::move(row));
    }
  }

  /// Returns a row that was added earlier, so that it can be modified.
  Property& operator[](std::string_view name) { return *std::ranges::find(rows, name, &Property::name); }
};

/// Stores each value in the settings that the rows are bound to. Throws if a required property is not set.
void store_properties(const std::vector<Property>& rows, const PropertyValues& values, void* settings);

}  // namespace ocellus
