#include "models/support/text.hpp"

#include <glib.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <numeric>
#include <utility>

#include "runtime/core/check.hpp"
#include "runtime/core/file_versions.hpp"

namespace ocellus {
namespace {

std::string with_unix_line_endings(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  char previous = 0;
  for (const char character : text) {
    if (character != '\n' || previous != '\r') plain += character == '\r' ? '\n' : character;
    previous = character;
  }
  return plain;
}

/// Insertions, deletions, replacements and swaps of neighbours each count as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  FileRecorder::note(path);
  std::ifstream file(path, std::ios::binary);
  if (!file.is_open())
    fail_as(kind_of_errno(errno, ErrorKind::read), "{}: cannot be read: {}", path.string(),
            g_strerror(errno));
  std::string bytes;
  std::array<char, 1U << 16U> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
    check(bytes.size() <= max_bytes, "{}: is larger than the limit of {} MiB", path.string(),
          max_bytes >> 20U);
  }
  check(!file.bad(), "{}: cannot be read: {}", path.string(), g_strerror(errno));

  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  std::string text = with_unix_line_endings(bytes);
  const char* invalid = nullptr;
  if (g_utf8_validate_len(text.data(), text.size(), &invalid) == FALSE) {
    fail("{}:{}: is not UTF-8 text; save it as UTF-8", path.string(),
         std::count(text.c_str(), invalid, '\n') + 1);
  }
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char character : text) {
    if (character == separator) {
      parts.emplace_back();
    } else {
      parts.back() += character;
    }
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && g_ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && g_ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

std::string without_full_stop(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), g_ascii_tolower);
  return lower;
}

std::string utc_text(std::int64_t nanoseconds) {
  namespace chrono = std::chrono;
  const auto time =
      chrono::floor<chrono::milliseconds>(chrono::sys_seconds() + chrono::nanoseconds(nanoseconds));
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return message("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                 unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                 clock.seconds().count(), clock.subseconds().count());
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t max_compared_length = 64;
  constexpr std::size_t max_listed = 24;
  const std::string typed = lower_case(word.substr(0, max_compared_length));
  const std::string* closest = nullptr;
  std::size_t best_distance = std::max<std::size_t>(1, typed.size() / 3) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance =
        edit_distance(typed, lower_case(candidate.substr(0, 2 * max_compared_length)));
    if (distance < best_distance) {
      best_distance = distance;
      closest = &candidate;
    }
  }
  if (closest != nullptr) return message("did you mean '{}'?", *closest);
  if (known.empty()) return "expected none";
  std::vector<std::string> listed = known;
  if (listed.size() > max_listed) {
    listed.resize(max_listed);
    listed.emplace_back("...");
  }
  return "expected one of " + join(listed);
}

}  // namespace ocellus
