// An element's properties, written once. The GObject specs, the YAML checks and the manual come from here.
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

/// A flag, an integer, a number, or text for every other kind.
using PropertyValue = std::variant<bool, std::int64_t, double, std::string>;
/// By name. What is left out has its default.
using PropertyValues = std::map<std::string, PropertyValue, std::less<>>;

/// As gst-launch reads it, before any quoting.
std::string value_text(const PropertyValue& value);

struct Property {
  enum class Kind : std::uint8_t {
    flag,
    integer,
    number,
    text,
    /// In YAML it is relative to the file. "-" and "" stay as they are.
    path,
    /// A zoo name, or a path.
    model,
    /// One of `choices`.
    choice,
    /// Of words: a,b or ["a, and more", b].
    list,
    /// Any YAML value, as its text on one line.
    structured,
  };
  /// The value of a number that may be left unset.
  static constexpr double unset = -1;

  std::string name;
  std::string help;
  Kind kind = Kind::text;
  PropertyValue initial;
  double minimum = 0;
  double maximum = std::numeric_limits<int>::max();
  std::vector<std::string> choices;
  bool required = false;
  /// Whether it may change while the element runs.
  bool live = false;
  /// Puts a value into the element's settings. One that cannot be parsed is an error.
  std::function<void(void* settings, const PropertyValue& value)> store;

  /// These refine a row of a table.
  Property& range(double low, double high);
  Property& as(Kind text_kind);
  /// For an enum, in the order of its values.
  Property& one_of(std::vector<std::string> words);
  Property& require();
  Property& while_playing();

  /// The value that a YAML file in `folder` gives. A wrong one is an error that names its line.
  PropertyValue read(const Yaml& value, const std::filesystem::path& folder) const;
};

namespace detail {

std::vector<std::string> parse_list(const std::string& text, const std::string& property);
std::string list_text(const std::vector<std::string>& words);

/// The kind and the default of a property follow from the type and the value of its member.
template <class Value>
std::pair<Property::Kind, PropertyValue> describe_member(const Value& value) {
  using enum Property::Kind;
  if constexpr (std::is_same_v<Value, bool>) {
    return {flag, value};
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

/// A choice arrives as its index.
template <class Value>
Value member_from(const PropertyValue& value, const std::string& property) {
  if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, double>) {
    return std::get<Value>(value);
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

  template <class Value, class Owner>
  Property& add(const std::string& name, Value Owner::* member, const std::string& help) {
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

  /// A row that has been added, to refine it.
  Property& operator[](std::string_view name) { return *std::ranges::find(rows, name, &Property::name); }
};

/// Stores each value into the settings that the rows were bound to. A required one that is missing is an
/// error.
void store_properties(const std::vector<Property>& rows, const PropertyValues& values, void* settings);

}  // namespace ocellus
