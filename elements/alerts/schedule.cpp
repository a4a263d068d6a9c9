#include "elements/alerts/schedule.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdio>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "elements/support/refs.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::int64_t one_hour = 3600;
constexpr std::int64_t one_day = 24 * one_hour;
constexpr std::int64_t one_week = 7 * one_day;

/// Bit 0 is Monday.
using Days = std::bitset<7>;

std::string replaced(const char* pattern, const std::string& text, const char* replacement) {
  const std::unique_ptr<GRegex, decltype(&g_regex_unref)> regex(g_regex_new(pattern, {}, {}, nullptr),
                                                                g_regex_unref);
  return Ref<gchar>(g_regex_replace(regex.get(), text.c_str(), -1, 0, replacement, {}, nullptr)).get();
}

/// Splits a text into days, times, "-", "," and ";", in lower case.
std::vector<std::string> schedule_words(const std::string& text) {
  std::string plain = lower_case(Ref<gchar>(g_utf8_make_valid(text.c_str(), -1)).get());
  for (const auto& [pattern, replacement] : std::to_array<std::array<const char*, 2>>({
           {R"([\s\x{A0}\x{202F}]+)", " "},
           {R"(\bevery day\b)", "daily"},
           {R"((\d) ?([ap])\.?m\b)", R"(\1\2m)"},
           {R"(([a-z])[.:]+)", R"(\1 )"},
           {R"([-\x{2010}-\x{2015}\x{2212}]|\bto\b)", " - "},
           {R"([,&]|\band\b)", " , "},
           {";", " ; "},
       })) {
    plain = replaced(pattern, plain, replacement);
  }
  std::vector<std::string> words = split(plain, ' ');
  std::erase(words, "");
  return words;
}

bool has_am_or_pm(const std::string& time) { return time.ends_with("am") || time.ends_with("pm"); }

/// Returns the seconds since midnight.
std::int64_t seconds_of_time(const std::string& word) {
  // A bare hour is refused, as 9-5 could mean two things.
  check(g_regex_match_simple(R"(^\d\d?(([:.]\d\d){1,2}|([:.]\d\d){0,2}[ap]m)$)", word.c_str(), {}, {}),
        "expected a time such as 18:00 or 6pm, found '{}'", word);
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  std::sscanf(word.c_str(), "%d%*[:.]%d%*[:.]%d", &hours, &minutes, &seconds);
  const bool is_valid_hour = !has_am_or_pm(word) || (hours >= 1 && hours <= 12);
  if (has_am_or_pm(word)) hours = hours % 12 + (word.ends_with("pm") ? 12 : 0);
  const std::int64_t time = hours * one_hour + minutes * 60 + seconds;
  check(is_valid_hour && minutes < 60 && seconds < 60 && time <= one_day, "there is no time '{}'", word);
  return time;
}

std::int64_t number_of_day(const std::string& word) {
  const std::vector<std::string> names{"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return word.size() >= 2 && (name + "s").starts_with(word); });
  if (found != names.end()) return found - names.begin();
  fail("expected a day such as Mon or Monday, found '{}'", word);
}

/// Reads one text. It is a series of groups, each of which has days, times of day, or both.
class ScheduleParser {
 public:
  explicit ScheduleParser(const std::string& text) : words_(schedule_words(text)) {}

  std::vector<Schedule::Span> parse() {
    while (!peek().empty()) {
      if (!skip(";") && !skip(",")) read_group();
    }
    check(!spans_.empty(), "expected days or times, as in Mon-Fri 18:00-08:00");
    return spans_;
  }

 private:
  /// Returns "" after the last word.
  std::string peek(std::size_t ahead = 0) const {
    return next_ + ahead < words_.size() ? words_[next_ + ahead] : "";
  }
  bool is_time(std::size_t ahead = 0) const { return g_ascii_isdigit(peek(ahead).c_str()[0]); }
  bool is_name(std::size_t ahead = 0) const { return g_ascii_isalpha(peek(ahead).c_str()[0]); }
  std::string take(const char* expected) {
    check(!peek().empty(), "expected {} at the end", expected);
    return words_[next_++];
  }
  bool skip(const char* word) {
    const bool is_next = peek() == word;
    if (is_next) ++next_;
    return is_next;
  }

  void read_group() {
    if (is_name() && is_time(1) && peek(2) == "-" && is_name(3) && is_time(4)) return read_span_of_days();
    Days days = is_time() ? Days() : read_days();
    if (peek() == "," && is_time(1)) ++next_;
    const std::vector<Schedule::Span> times =
        is_time() ? read_times() : std::vector{Schedule::Span{0, one_day}};
    if (days.none()) days = is_name() ? read_days() : Days().set();
    for (std::int64_t day = 0; day < 7; ++day) {
      if (!days[static_cast<std::size_t>(day)]) continue;
      for (const auto& [start, end] : times) spans_.push_back({day * one_day + start, day * one_day + end});
    }
  }

  /// Reads the form "Fri 18:00-Mon 08:00".
  void read_span_of_days() {
    const auto read = [&] {
      const std::int64_t day = number_of_day(take("a day"));
      return day * one_day + seconds_of_time(take("a time"));
    };
    const std::int64_t start = read();
    skip("-");
    const std::int64_t end = read();
    spans_.push_back({start, end > start ? end : end + one_week});
  }

  Days read_days() {
    Days days = read_range_of_days();
    while (is_name() || (peek() == "," && is_name(1))) {
      skip(",");
      days |= read_range_of_days();
      // "Sat-Sun, Mon-Fri 18:00-08:00" is unlikely to mean those hours on all seven days.
      check(!days.all() || !is_time(), "it is unclear which days have the times; separate the parts with ;");
    }
    return days;
  }

  Days read_range_of_days() {
    if (skip("daily")) return Days().set();
    if (skip("weekdays") || skip("weekday")) return {0b0011111};
    if (skip("weekends") || skip("weekend")) return {0b1100000};
    const std::int64_t first = number_of_day(take("a day"));
    const std::int64_t last = skip("-") ? number_of_day(take("a day")) : first;
    Days days;
    for (std::int64_t day = first; day <= last + (last < first ? 7 : 0); ++day)
      days.set(static_cast<std::size_t>(day % 7));
    return days;
  }

  std::vector<Schedule::Span> read_times() {
    std::vector<Schedule::Span> times;
    while (is_time() || (peek() == "," && is_time(1))) {
      skip(",");
      const std::string from = take("a time");
      const std::int64_t start = seconds_of_time(from);
      check(skip("-"), "expected a range of times, such as 18:00-08:00, found only '{}'", from);
      const std::string to = take("a time");
      // Whoever ends a day at 23:59 does not want its last minute unwatched.
      const std::int64_t end = seconds_of_time(to) == one_day - 60 ? one_day : seconds_of_time(to);
      check(has_am_or_pm(from) == has_am_or_pm(to), "expected am or pm after both '{}' and '{}'", from, to);
      times.push_back({start, end > start ? end : end + one_day});
    }
    return times;
  }

  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::vector<Schedule::Span> spans_;
};

}  // namespace

WallTime wall_time(std::int64_t utc, const TimeZone& zone) {
  const DateTime local = zone.local_time(utc);
  // The Unix epoch was on a Thursday.
  return g_date_time_to_unix(local.get()) + g_date_time_get_utc_offset(local.get()) / G_TIME_SPAN_SECOND -
         4 * one_day;
}

Schedule::Schedule(const Yaml& value) {
  const std::vector<Yaml> texts = value.is_list() ? value.items : std::vector{value};
  if (texts.empty()) value.fail("during: expected days or times, found an empty list");
  std::vector<Span> all;
  for (const Yaml& text : texts) {
    if (!text.is_scalar()) text.fail_expecting("a schedule such as \"Mon-Fri 18:00-08:00\"");
    const auto place = [&] { return message("{}: during: '{}'", text.where(), text.scalar); };
    for (const Span& span : with_context(place, [&] { return ScheduleParser(text.scalar).parse(); })) {
      for (const std::int64_t shift : {-one_week, std::int64_t{0}, one_week})
        all.push_back({span.start + shift, span.end + shift});
    }
  }
  std::ranges::sort(all, {}, &Span::start);
  for (const Span& span : all) {
    if (spans_.empty() || spans_.back().end < span.start) spans_.push_back(span);
    spans_.back().end = std::max(spans_.back().end, span.end);
  }
}

WallTime Schedule::end_of_period(WallTime time) const {
  const std::int64_t in_week = (time % one_week + one_week) % one_week;
  const auto span = std::ranges::upper_bound(spans_, in_week, {}, &Span::end);
  if (span == spans_.end() || span->start > in_week) return time;
  if (span->end - span->start >= one_week) return std::numeric_limits<WallTime>::max();
  return time + span->end - in_week;
}

}  // namespace ocellus
