#include "elements/support/time_zone.hpp"

#include <chrono>

#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

TimeZone::TimeZone(const std::string& name) {
  // GLib also reads POSIX's rules, in which UTC+2 is two hours behind UTC.
  check(
      !g_regex_match_simple("^[a-z]+ ?[+-][0-9]", name.c_str(), G_REGEX_CASELESS, {}),
      "the sign in the time zone '{}' is ambiguous: write a name such as Europe/Athens, or an offset such as "
      "+02:00",
      name);
  GTimeZone* const zone = name.empty() ? g_time_zone_new_local() : g_time_zone_new_identifier(name.c_str());
  check(zone != nullptr,
        "unknown time zone '{}': expected a name from the package tzdata, such as Europe/London", name);
  zone_.reset(zone, g_time_zone_unref);
}

DateTime TimeZone::local_time(std::int64_t utc) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(utc));
  const DateTime time(g_date_time_new_from_unix_utc(seconds.count()));
  return DateTime(g_date_time_to_timezone(time.get(), get()));
}

std::string TimeZone::format(std::int64_t utc, const char* format) const {
  return Ref<gchar>(g_date_time_format(local_time(utc).get(), format)).get();
}

}  // namespace ocellus
