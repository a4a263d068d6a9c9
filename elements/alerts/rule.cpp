#include "elements/alerts/rule.hpp"

#include <algorithm>

#include "elements/base/property.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

Rule read_rule(const Yaml& name, const Yaml& keys) {
  if (name.scalar.empty()) name.fail_expecting("a rule's name");
  if (!keys.is_map()) keys.fail_expecting("a rule such as {zone: floor, for: 2}");
  keys.expect_keys({"zone", "object-class", "direction", "for", "at-least", "during", "cooldown"});
  Rule rule{.name = name.scalar, .zone = keys.at("zone").text()};
  if (const Yaml* classes = keys.find("object-class")) rule.classes = read_string_list(*classes);
  if (const Yaml* direction = keys.find("direction"))
    rule.direction = direction->choice({"in", "out"}) == 0 ? "in" : "out";
  if (const Yaml* seconds = keys.find("for")) rule.seconds = read_duration(*seconds);
  if (const Yaml* count = keys.find("at-least")) {
    rule.at_least = count->integer();
    if (*rule.at_least < 1) count->fail_expecting("a whole number from 1 up for 'at-least'");
  }
  if (const Yaml* schedule = keys.find("during")) rule.schedule.emplace(*schedule);
  if (const Yaml* cooldown = keys.find("cooldown")) rule.cooldown = read_duration(*cooldown);
  if (!rule.direction.empty() && (rule.seconds || rule.at_least))
    keys.fail(message("`direction` is for a line, and `{}` for an area", rule.seconds ? "for" : "at-least"));
  return rule;
}

}  // namespace

bool Rule::has_class(const std::string& label) const {
  return classes.empty() || std::ranges::count(classes, label) > 0;
}

std::vector<Rule> read_rules(const Yaml& map) {
  if (!map.is_null() && !map.is_map())
    map.fail_expecting("a map from names to rules, as {intruder: {zone: floor}}");
  std::vector<Rule> rules;
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    rules.push_back(with_context([&] { return message("the rule '{}'", map.keys[i].scalar); },
                                 [&] { return read_rule(map.keys[i], map.items[i]); }));
  }
  return rules;
}

}  // namespace ocellus
