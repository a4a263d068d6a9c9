#include "elements/support/calendar.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <vector>

#include "models/support/text.hpp"
#include "models/support/yaml.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The groups of a regular expression that matches all of the text. One that took no part is empty.
std::optional<std::vector<std::string>> groups_of(const char* pattern, const std::string& text) {
  if (!g_str_is_ascii(text.c_str())) return {};
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, {}, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  if (!g_regex_match(regex, text.c_str(), {}, &match)) return {};
  std::vector<std::string> groups;
  for (int group = 1; group <= g_regex_get_capture_count(regex); ++group) {
    g_autofree char* found = g_match_info_fetch(match, group);
    groups.emplace_back(found != nullptr ? found : "");
  }
  return groups;
}

/// Throws if the text has no offset, and the clocks show that time twice or never.
void expect_one_moment(const std::string& text, const Calendar& calendar) {
  if (groups_of(R"(:.*[ZC+-])", text)) return;
  const std::int64_t time = calendar.parse(text);
  constexpr std::size_t clock_length = 19;
  const std::string before = calendar.format(time - day_milliseconds).substr(clock_length);
  const std::string after = calendar.format(time + day_milliseconds).substr(clock_length);
  if (before == after) return;
  const std::string local(trimmed(text));
  const auto fits = [&](const std::string& offset) {
    return calendar.format(calendar.parse(local + offset)).ends_with(offset);
  };
  check(fits(before) != fits(after), "the clocks {} that day, so add an offset: {}{} or {}{}",
        fits(before) ? "show this time twice" : "skip this time", local, before, local, after);
}

}  // namespace

std::int64_t Calendar::parse(const std::string& text) const {
  const auto groups =
      groups_of(R"(^(\d{4})-(\d\d?)-(\d\d?)(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)"
                R"(\s*(Z|UTC|[+-](\d\d)(?::?(\d\d))?)?)?$)",
                std::string(trimmed(text)));
  check(groups.has_value(),
        "expected a time such as 2026-03-02, 2026-03-02T08:00 or 2026-03-02T08:00Z, found '{}'", text);
  const auto number = [&](std::size_t group) { return std::stoi("0" + (*groups)[group]); };
  const std::chrono::year_month_day date = std::chrono::year(number(0)) / number(1) / number(2);
  check(date.ok(), "there is no such day as '{}'", text);
  const std::int64_t clock = ((((std::int64_t{number(3)} * 60) + number(4)) * 60) + number(5)) * 1000 +
                             std::stoi(((*groups)[6] + "000").substr(0, 3));
  check(clock <= day_milliseconds && number(4) < 60 && number(5) < 60 && number(8) < 24 && number(9) < 60,
        "there is no such time as '{}'", text);
  const std::int64_t shown =
      std::chrono::sys_days(date).time_since_epoch().count() * day_milliseconds + clock;
  const std::string& offset = (*groups)[7];
  if (offset.empty()) return first_time_at(shown);
  return shown - ((std::int64_t{number(8)} * 60 + number(9)) * (offset[0] == '-' ? -60'000 : 60'000));
}

std::int64_t Calendar::parse(const std::string& text, std::int64_t now) const {
  const std::string word(trimmed(text));
  if (lower_case(word) == "now") return now;
  if (groups_of(R"(^\d{4}-)", word)) return parse(word);
  if (const auto day = groups_of(R"(^(today|yesterday)?[T ]*(\d\d?:.*)?$)", word); day && !word.empty()) {
    const bool is_yesterday = lower_case(day->front()) == "yesterday";
    const std::int64_t time = is_yesterday ? period_at(now, day_milliseconds).start - 1 : now;
    return parse(format(time).substr(0, 10) + (day->back().empty() ? "" : "T" + day->back()));
  }
  check(groups_of(R"(^\d{1,8}(\.\d+)? ?[a-z]+$)", word).has_value(),
        "expected a time such as 2026-03-02, 2026-03-02T08:00, today, yesterday or 24h, found '{}'", text);
  const Yaml duration{
      .kind = Yaml::Kind::scalar, .scalar = word, .source = std::make_shared<const std::string>("the time")};
  return std::max<std::int64_t>(now - std::llround(duration.seconds() * 1000), 0);
}

std::string Calendar::format(std::int64_t time) const {
  namespace chrono = std::chrono;
  const std::int64_t offset = offset_at(time);
  const chrono::sys_time<chrono::milliseconds> shown{chrono::milliseconds(time + offset)};
  const auto midnight = chrono::floor<chrono::days>(shown);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(shown - midnight);
  const std::int64_t minutes = std::abs(offset) / 60'000;
  return message("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", int{date.year()}, unsigned{date.month()},
                 unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                 clock.seconds().count(), offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

Period Calendar::period_at(std::int64_t time, std::int64_t length, std::int64_t origin) const {
  const std::int64_t shown = local(time);
  const bool is_days = length >= day_milliseconds;
  const std::int64_t midnight = round_down(is_days ? local(origin) : shown, day_milliseconds);
  const std::int64_t start = midnight + round_down(shown - midnight, length);
  const std::int64_t end = is_days ? start + length : std::min(start + length, midnight + day_milliseconds);
  const std::int64_t offset = shown - time;
  if (length > hour_milliseconds) {
    // Where the clocks go back over a boundary, the repeated time belongs to the later period.
    const Period period{first_time_at(start), first_time_at(end)};
    return period.end > time ? period : period_at(period.end, length, origin);
  }
  Period period{start - offset, end - offset};
  if (offset_at(period.start) != offset) period.start = change_between(period.start, time);
  if (offset_at(period.end - 1) != offset) period.end = change_between(time, period.end - 1);
  return period;
}

std::int64_t Calendar::offset_at(std::int64_t time) const {
  const int interval =
      g_time_zone_find_interval(zone_.get(), G_TIME_TYPE_UNIVERSAL, round_down(time, 1000) / 1000);
  return std::int64_t{g_time_zone_get_offset(zone_.get(), interval)} * 1000;
}

std::int64_t Calendar::first_time_at(std::int64_t local_time) const {
  const std::int64_t by_old_offset = local_time - offset_at(local_time - day_milliseconds);
  const std::int64_t by_new_offset = local_time - offset_at(local_time + day_milliseconds);
  if (local(by_old_offset) == local_time) return by_old_offset;
  if (local(by_new_offset) == local_time) return by_new_offset;
  return change_between(by_new_offset, by_old_offset);
}

std::int64_t Calendar::change_between(std::int64_t before, std::int64_t after) const {
  const std::int64_t offset = offset_at(after);
  while (after - before > 1) {
    const std::int64_t middle = before + ((after - before) / 2);
    (offset_at(middle) == offset ? after : before) = middle;
  }
  return after;
}

std::int64_t parse_start_time(const std::string& text, TimeZone zone) {
  check(groups_of(R"(^\d{4}-.*:)", text).has_value(),
        "expected a date and a time such as 2026-03-02T08:00:00, found '{}'", text);
  const Calendar calendar(std::move(zone));
  const std::int64_t time = calendar.parse(text);
  check(time >= 0 && time < calendar.parse("2201-01-01"), "expected a time from 1970 to 2200, found '{}'",
        text);
  expect_one_moment(text, calendar);
  return time * 1'000'000;
}

}  // namespace ocellus
