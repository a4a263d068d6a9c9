#include "models/cards/settings.hpp"

#include <algorithm>
#include <cmath>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

void clear_positions(Yaml& value) {
  value.line = 0;
  std::ranges::for_each(value.keys, clear_positions);
  std::ranges::for_each(value.items, clear_positions);
}

std::string abbreviated_value(const Yaml& value) {
  constexpr std::size_t max_shown = 6;
  if (!value.is_list() || value.items.size() <= max_shown) return to_string(value);
  return message("[{}, {}, ... {}] ({} in all)", value.items[0], value.items[1], value.items.back(),
                 value.items.size());
}

std::string output_of(const Settings& decoder) {
  const Yaml* output = decoder.peek("output");
  return output == nullptr ? "" : output->scalar;
}

}  // namespace

void Settings::offer(std::string_view key, Yaml value) {
  if (!has(key)) entries_.push_back({yaml_text(std::string(key), value.where()), std::move(value)});
}

void Settings::offer(std::string_view key, std::string_view text, std::string origin) {
  offer(key, yaml_value(text, std::move(origin)));
}

void Settings::offer_from_user(const Yaml& key, Yaml value) {
  if (!has(key.scalar)) entries_.push_back({.key = key, .value = std::move(value), .from_user = true});
}

void Settings::offer_all(const Settings& lower_priority) {
  for (const Entry& entry : lower_priority.entries_) {
    if (!has(entry.key.scalar)) entries_.push_back(entry);
  }
}

void Settings::refuse(std::string_view key, std::string problem) {
  if (!has(key)) entries_.push_back({.key = yaml_text(std::string(key), ""), .problem = std::move(problem)});
}

bool Settings::is_from_user(std::string_view key) const {
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return entry.from_user && entry.key.scalar == key; });
}

void Settings::forget(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key.scalar == key; });
}

const Yaml* Settings::peek(std::string_view key) const {
  for (const Entry& entry : entries_) {
    if (entry.key.scalar == key) return &entry.value;
  }
  return nullptr;
}

void Settings::expect_keys(const std::vector<std::string>& known) const {
  Yaml user_keys{.kind = Yaml::Kind::map};
  for (const Entry& entry : entries_) {
    if (entry.from_user) user_keys.keys.push_back(entry.key);
  }
  user_keys.expect_keys(known);
}

void Settings::require(std::string_view section, const std::vector<std::string>& keys) {
  std::vector<std::string> missing;
  std::string refusal;
  for (const std::string& key : keys) {
    const auto entry = std::ranges::find(entries_, key, [](const Entry& one) { return one.key.scalar; });
    if (entry != entries_.end() && entry->problem.empty()) continue;
    if (entry != entries_.end()) refusal = entry->problem + ", so ";
    missing.push_back(message("{}.{}", section, key));
    unsettled_.insert(key);
  }
  check(missing.empty(), "{}nothing gives {}; write {} in a model card (see docs/cards.md)", refusal,
        join(missing), missing.size() == 1 ? "it" : "them");
}

const Yaml* Settings::find(std::string_view key) {
  for (Entry& entry : entries_) {
    if (entry.key.scalar != key) continue;
    if (!entry.problem.empty()) {
      unsettled_.emplace(key);
      fail("{}, so nothing gives '{}'; write it in a model card (see docs/cards.md)", entry.problem, key);
    }
    entry.read = true;
  }
  return peek(key);
}

const Yaml& Settings::get(std::string_view key, std::string_view fallback) {
  offer(key, fallback, "default");
  return *find(key);
}

int Settings::integer(std::string_view key, int fallback, int min, int max) {
  const Yaml& value = get(key, std::to_string(fallback));
  if (value.integer() < min || value.integer() > max) {
    value.fail_expecting(message("'{}' to be from {} to {}", key, min, max));
  }
  return static_cast<int>(value.integer());
}

float Settings::fraction(std::string_view key, float fallback) {
  const Yaml& value = get(key, message("{}", fallback));
  if (value.number() < 0 || value.number() > 1) value.fail_expecting(message("'{}' to be from 0 to 1", key));
  return static_cast<float>(value.number());
}

void Settings::report(std::string_view section, std::vector<SettingOrigin>& origins) const {
  for (const Entry& entry : entries_) {
    if (!entry.read) continue;
    // Constants go into the cache key ResolvedModel::identity, so they are not abbreviated.
    const std::string value =
        section == "constants" ? to_string(entry.value) : abbreviated_value(entry.value);
    origins.push_back({message("{}.{}", section, entry.key.scalar), value, entry.value.where()});
  }
}

Settings& SettingsLayer::decoder() { return decoders.empty() ? decoders.emplace_back() : decoders.front(); }

void SettingsLayer::merge(const SettingsLayer& lower_priority) {
  input.offer_all(lower_priority.input);
  constants.offer_all(lower_priority.constants);
  if (decoders.empty()) {
    decoders = lower_priority.decoders;
    return;
  }
  const bool one_each = decoders.size() == 1 && lower_priority.decoders.size() == 1;
  for (Settings& mine : decoders) {
    for (const Settings& theirs : lower_priority.decoders) {
      const std::string output = output_of(mine);
      const bool both_named = !output.empty() && theirs.has("output");
      if (both_named ? output == output_of(theirs) : one_each) mine.offer_all(theirs);
    }
  }
}

Yaml yaml_value(std::string_view yaml, std::string origin) {
  Yaml value = Yaml::parse(yaml, std::move(origin));
  clear_positions(value);
  return value;
}

Yaml yaml_text(std::string text, std::string origin) {
  return {.kind = Yaml::Kind::scalar,
          .scalar = std::move(text),
          .source = std::make_shared<std::string>(std::move(origin))};
}

Yaml yaml_list(const std::vector<std::string>& texts, std::string origin) {
  Yaml list{.kind = Yaml::Kind::list, .source = std::make_shared<std::string>(std::move(origin))};
  for (const std::string& text : texts) {
    list.items.push_back({.kind = Yaml::Kind::scalar, .scalar = text, .source = list.source});
  }
  return list;
}

const Yaml& check_entry_limit(const Yaml& value) {
  constexpr std::size_t max = 256;
  if (value.items.size() > max)
    value.fail(message("has {} entries, over the limit of {}", value.items.size(), max));
  return value;
}

std::vector<float> numbers_of(const Yaml& value) {
  std::vector<float> numbers;
  for (const Yaml& item : value.is_list() ? std::span(value.items) : std::span(&value, 1)) {
    numbers.push_back(static_cast<float>(item.number()));
    if (!std::isfinite(numbers.back())) item.fail_expecting("a number that fits 32 bits");
  }
  return numbers;
}

std::size_t port_index(const Ports& ports, const Yaml& name, std::string_view kind) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (port.has_name(name.text()) || port.any_name() == name.text()) return names.size();
    names.push_back(port.any_name());
  }
  name.fail(message("the model has no {} '{}'; {}", kind, name.scalar, suggestion(name.scalar, names)));
}

}  // namespace ocellus
