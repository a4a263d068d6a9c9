#include "elements/base/property.hpp"

#include <algorithm>

#include "elements/support/passwords.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "models/zoo/zoo.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::vector<std::string> strings_of(const Yaml& list) {
  std::vector<std::string> items;
  for (const Yaml& item : list.list()) items.push_back(item.text());
  return items;
}

std::string relative_to(const std::filesystem::path& folder, const std::string& path) {
  return path.empty() || path == "-" ? path : (folder / path).lexically_normal().string();
}

/// A bare word is a zoo name, or else perhaps a model's folder.
bool names_a_file(const std::filesystem::path& folder, const std::string& model) {
  std::error_code unreadable;
  return model.find_first_of("./") != std::string::npos ||
         (!zoo_card(model) && is_directory(folder / model, unreadable));
}

template <class Number>
Number in_range(const Property& property, Number number, const Yaml& value, std::string_view what) {
  if (const auto real = static_cast<double>(number); real < property.minimum || real > property.maximum) {
    value.fail_expecting(
        property.maximum >= std::numeric_limits<int>::max()
            ? message("{} from {} up for '{}'", what, property.minimum, property.name)
            : message("{} from {} to {} for '{}'", what, property.minimum, property.maximum, property.name));
  }
  return number;
}

double read_number(const Property& property, const Yaml& value) {
  switch (property.unit) {
    case Unit::seconds: return in_range(property, value.seconds(), value, "a number of seconds");
    case Unit::bytes: return in_range(property, value.bytes(), value, "a size");
    case Unit::none: break;
  }
  return in_range(property, value.number(), value, "a number");
}

}  // namespace

std::string value_text(const PropertyValue& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

Property& Property::range(double low, double high) {
  minimum = low;
  maximum = high;
  return *this;
}

Property& Property::in(Unit number_unit) {
  unit = number_unit;
  return *this;
}

Property& Property::as(Kind text_kind) {
  kind = text_kind;
  return *this;
}

Property& Property::one_of(std::vector<std::string> items) {
  choices = std::move(items);
  initial = choices.at(static_cast<std::size_t>(std::get<std::int64_t>(initial)));
  return *this;
}

Property& Property::fills(std::vector<std::string> names) {
  placeholders = std::move(names);
  return *this;
}

Property& Property::require() {
  required = true;
  return *this;
}

Property& Property::while_playing() {
  live = true;
  return *this;
}

PropertyValue Property::read(const Yaml& value, const std::filesystem::path& folder) const {
  switch (kind) {
    case Kind::flag: return value.boolean();
    case Kind::integer: return in_range(*this, value.integer(), value, "a whole number");
    case Kind::number: return read_number(*this, value);
    case Kind::text: break;
    case Kind::path: return relative_to(folder, value.text());
    case Kind::model:
      return names_a_file(folder, value.text()) ? relative_to(folder, value.text()) : value.text();
    case Kind::choice: return choices[value.choice(choices)];
    case Kind::list: return value.is_list() ? detail::list_text(strings_of(value)) : value.text();
    case Kind::structured: return value.is_null() ? std::string() : to_string(value);
  }
  return value.text();
}

void Property::expect_known_placeholders(const std::string& text, const std::filesystem::path& folder,
                                         std::vector<std::string> more) const {
  const bool is_file = kind == Kind::path || kind == Kind::model;
  // Braces are ordinary characters in credentials and in gst-launch syntax.
  if (!is_file && (kind != Kind::text || name == "username" || name == "password" || name == "launch"))
    return;
  for (const std::string& each : placeholders) {
    if (std::ranges::count(more, each) == 0) more.push_back(each);
  }
  const std::string problem =
      describe_unknown_placeholder(is_file ? part_to_create(folder, text) : without_passwords(text), more);
  check(problem.empty(), "{}: {}", name, problem);
}

std::vector<std::string> read_string_list(const Yaml& value) {
  return value.is_list() ? strings_of(value) : detail::parse_list(value.text(), value.where());
}

double read_duration(const Yaml& value) {
  if (value.seconds() < 0 || value.seconds() > 1e7) value.fail_expecting("a duration from 0 to 115 days");
  return value.seconds();
}

std::vector<std::string> detail::parse_list(const std::string& text, const std::string& property) {
  if (trimmed(text).starts_with('[')) return strings_of(Yaml::parse(text, property));
  std::vector<std::string> items;
  for (const std::string& part : split(text, ',')) {
    if (!trimmed(part).empty()) items.emplace_back(trimmed(part));
  }
  return items;
}

std::string detail::list_text(const std::vector<std::string>& items) {
  const auto plain = [](const std::string& item) {
    return !item.empty() && trimmed(item) == item && item.find_first_of(",[") == std::string::npos;
  };
  if (std::ranges::all_of(items, plain)) return join(items, ",");
  Yaml list{.kind = Yaml::Kind::list};
  for (const std::string& item : items) list.items.push_back({.kind = Yaml::Kind::scalar, .scalar = item});
  return to_string(list);
}

void store_properties(const std::vector<Property>& rows, const PropertyValues& values, void* settings) {
  for (const Property& row : rows) {
    const auto given = values.find(row.name);
    const bool changed = given != values.end() && given->second != row.initial;
    check(changed || !row.required, "the property '{}' is not set", row.name);
    // A flag is stored even at its default, so that an optional<bool> can tell false from unset.
    if (given == values.end() || (!changed && row.kind != Property::Kind::flag)) continue;
    if (row.kind == Property::Kind::choice) {
      const auto item = std::ranges::find(row.choices, std::get<std::string>(given->second));
      check(item != row.choices.end(), "{}: expected one of {}, found '{}'", row.name, join(row.choices),
            value_text(given->second));
      row.store(settings, std::int64_t{item - row.choices.begin()});
    } else {
      row.store(settings, given->second);
    }
  }
}

}  // namespace ocellus
