// The time zone of a site's schedules, file names and reports.
#pragma once

#include <glib.h>

#include <cstdint>
#include <memory>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct DateTimeUnref {
  void operator()(GDateTime* time) const { g_date_time_unref(time); }
};
using DateTime = std::unique_ptr<GDateTime, DateTimeUnref>;

class TimeZone {
 public:
  /// `name` is one of the tz database, such as Europe/London, or an offset such as +05:45. An empty name
  /// means the system's zone, and an unknown one is an error.
  explicit TimeZone(const std::string& name = "");

  GTimeZone* get() const { return zone_.get(); }
  /// The local time, to the second, at `utc` nanoseconds since the Unix epoch.
  DateTime local_time(std::int64_t utc) const;
  /// Formats that local time as g_date_time_format() does.
  std::string format(std::int64_t utc, const char* format) const;

 private:
  std::shared_ptr<GTimeZone> zone_;
};

}  // namespace ocellus
