#include "elements/support/files/written_series.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

namespace ocellus {
namespace {

struct WrittenSeries {
  std::mutex mutex;
  std::map<std::string, std::int64_t> until;

  /// It is never destroyed, as an abandoned output's thread may use it while the process exits.
  static WrittenSeries& all() {
    static auto* const series = new WrittenSeries;
    return *series;
  }
};

}  // namespace

void note_series_written(const FilePattern& pattern, std::int64_t until) {
  WrittenSeries& series = WrittenSeries::all();
  const std::scoped_lock lock(series.mutex);
  // Two writers overlap during a reload.
  std::int64_t& latest = series.until[pattern.text()];
  latest = std::max(latest, until);
}

std::optional<std::int64_t> series_written_until(const FilePattern& pattern) {
  WrittenSeries& series = WrittenSeries::all();
  const std::scoped_lock lock(series.mutex);
  const auto found = series.until.find(pattern.text());
  return found != series.until.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace ocellus
