#include "elements/support/files/file_pattern.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "elements/support/file_marks.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;
using Regex = std::shared_ptr<GRegex>;

/// Each placeholder, with a regular expression for what replaces it.
constexpr auto placeholder_shapes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"{stream}", "[^/.][^/]*"},
    {"{time}", R"(\d{8}T\d{6}\.\d{3}Z)"},
    {"{date}", R"(\d{4}-\d\d-\d\d)"},
    {"{frame}", R"(\d{6,})"},
    {"{event-id}", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"},
    {"{type}", "[^/.][^/]*"},
    {"{label}", "([^/.][^/]*)?"},
});

bool has_placeholder(std::string_view text) {
  return std::ranges::any_of(
      placeholder_shapes, [&](const auto& each) { return text.find(each.first) != std::string_view::npos; });
}

std::string escaped_for_regex(std::string_view text) {
  std::string escaped;
  for (const char each : text) escaped += message("\\x{:02x}", static_cast<unsigned char>(each));
  return escaped;
}

/// `pattern` is a whole path or one component of it. Only a file's name may have unused_path()'s number.
Regex regex_for(const std::string& pattern, bool is_file) {
  const std::string extension = is_file ? fs::path(pattern).extension().string() : "";
  std::string text = escaped_for_regex(pattern.substr(0, pattern.size() - extension.size())) +
                     (is_file ? R"((-([2-9]|[1-9]\d{1,2}))?)" : "") + escaped_for_regex(extension);
  for (const auto& [placeholder, shape] : placeholder_shapes)
    text = substitute(text, escaped_for_regex(placeholder), shape);
  return {g_regex_new(message("\\A{}\\z", text).c_str(), G_REGEX_RAW, {}, nullptr), g_regex_unref};
}

bool is_match(const Regex& regex, const fs::path& path) {
  return g_regex_match(regex.get(), path.c_str(), {}, nullptr) != FALSE;
}

void visit_matches(const fs::path& folder, std::span<const Regex> components,
                   const std::function<void(const fs::path&)>& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!is_match(components.front(), entry->path().filename())) continue;
    if (components.size() == 1) {
      visit(entry->path());
    } else {
      visit_matches(entry->path(), components.subspan(1), visit);
    }
  }
}

/// Formats a time as 20250131T235959.123Z, which sorts chronologically and is a valid file name on every
/// system.
std::string utc_stamp(std::int64_t utc) {
  std::string stamp = utc_text(utc);
  std::erase_if(stamp, [](char each) { return each == '-' || each == ':'; });
  return stamp;
}

}  // namespace

FilePattern::FilePattern(const fs::path& pattern, TimeZone zone)
    : text_(absolute(pattern).lexically_normal().string()),
      zone_(std::move(zone)),
      regex_(regex_for(text_, true)) {}

FilePattern FilePattern::of_stream(const std::string& stream) const {
  return FilePattern(substitute(text_, "{stream}", escape_file_name(stream)), zone_);
}

fs::path FilePattern::root() const {
  fs::path folder = fs::path(text_).parent_path();
  while (has_placeholder(folder.native())) folder = folder.parent_path();
  return folder;
}

fs::path FilePattern::fill(const Fields& fields) const {
  std::string path = text_;
  for (const auto& [placeholder, value] :
       std::initializer_list<std::pair<const char*, std::string>>{{"{stream}", fields.stream},
                                                                  {"{time}", utc_stamp(fields.time)},
                                                                  {"{date}", zone_.format(fields.time, "%F")},
                                                                  {"{frame}", message("{:06}", fields.frame)},
                                                                  {"{event-id}", fields.event.id},
                                                                  {"{type}", fields.event.type},
                                                                  {"{label}", fields.event.label}})
    path = substitute(path, placeholder, escape_file_name(value));
  return fs::path(path).lexically_normal();
}

fs::path FilePattern::fill(const FrameResults& results, const Event& event) const {
  return fill(
      {results.stream, results.capture_time.value_or(g_get_real_time() * 1000), results.frame, event});
}

bool FilePattern::matches(const fs::path& path) const { return is_match(regex_, path); }

void FilePattern::for_each_file(const std::function<void(const fs::path&)>& visit) const {
  const fs::path below_root = fs::path(text_).lexically_relative(root());
  std::vector<Regex> components;
  for (const fs::path& folder : below_root.parent_path()) components.push_back(regex_for(folder, false));
  components.push_back(regex_for(below_root.filename(), true));
  visit_matches(root(), components, visit);
}

fs::path unused_path(const fs::path& path) {
  fs::path free = path;
  std::error_code ignored;
  for (int number = 2; exists(free, ignored); ++number)
    free.replace_filename(message("{}-{}{}", path.stem().string(), number, path.extension().string()));
  return free;
}

fs::path event_file_path(const FilePattern& pattern, const FrameResults& results, const Event& event,
                         std::optional<bool> keep_existing) {
  fs::path path = pattern.fill(results, event);
  const bool is_live = !results.run.empty();
  // An event from before this run is being repeated after a kill, and may have its file already.
  const bool has_new_id = event.end >= 0;
  if (is_live && (pattern.has("{time}") || (pattern.has("{event-id}") && has_new_id))) return path;
  // A camera's frame numbers start again with each run, and its earlier pictures cannot be taken again.
  return keep_existing.value_or(is_live || has_near_start(path, live_mark)) ? unused_path(path) : path;
}

}  // namespace ocellus
