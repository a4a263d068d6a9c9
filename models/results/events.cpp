#include "models/results/events.hpp"

#include <glib.h>

#include <algorithm>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The 12 bits after the version are a counter (method 1 of RFC 9562), which orders the ids of one
/// millisecond.
std::string uuid7(std::int64_t milliseconds, std::size_t counter) {
  // The last two groups of a version 4 UUID are the variant and 62 random bits, as in version 7.
  g_autofree char* random = g_uuid_string_random();
  const auto time = static_cast<std::uint64_t>(std::max<std::int64_t>(milliseconds, 0));
  return message("{:08x}-{:04x}-7{:03x}-{}", time >> 16U, time & 0xffffU,
                 std::min<std::size_t>(counter, 0xfff), std::string_view(random).substr(19));
}

}  // namespace

void assign_event_ids(FrameResults& results) {
  const std::int64_t milliseconds =
      results.capture_time ? *results.capture_time / 1'000'000 : g_get_real_time() / 1'000;
  // A recording may have several frames with events in one millisecond of the present.
  thread_local std::int64_t last_time = 0;
  thread_local std::size_t counter = 0;
  if (std::exchange(last_time, milliseconds) != milliseconds) counter = 0;
  for (Event& event : results.events) {
    if (event.id.empty()) event.id = uuid7(milliseconds, counter++);
  }
}

bool is_selected(const Event& event, const std::vector<std::string>& names) {
  return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
           return name == event.type || name == event.label;
         });
}

bool has_selected_event(const FrameResults& results, const std::vector<std::string>& names) {
  return std::ranges::any_of(results.events, [&](const Event& event) { return is_selected(event, names); });
}

void keep_selected_events(FrameResults& results, const std::vector<std::string>& names) {
  std::erase_if(results.events, [&](const Event& event) { return !is_selected(event, names); });
}

}  // namespace ocellus
