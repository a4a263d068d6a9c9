// The names of a series of files, such as events/{date}/{event-id}.jpg.
#pragma once

#include <glib.h>

#include <filesystem>
#include <functional>
#include <memory>

#include "elements/support/time_zone.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A path with the placeholders {stream}, {time} (in UTC), {date} (in the site's time zone), {frame},
/// {event-id}, {type} and {label}. The paths that it gives are absolute.
class FilePattern {
 public:
  struct Fields {
    std::string stream;
    /// In nanoseconds since the Unix epoch.
    std::int64_t time = 0;
    std::int64_t frame = 0;
    Event event;
  };

  explicit FilePattern(const std::filesystem::path& pattern, TimeZone zone = TimeZone());

  const std::string& text() const { return text_; }
  bool has(std::string_view placeholder) const { return text_.find(placeholder) != std::string::npos; }
  /// The pattern of one stream's files.
  FilePattern of_stream(const std::string& stream) const;
  /// The deepest folder that holds every file.
  std::filesystem::path root() const;

  std::filesystem::path fill(const Fields& fields) const;
  /// The time is the frame's capture time, or else the present.
  std::filesystem::path fill(const FrameResults& results, const Event& event) const;
  /// Whether fill() could give this path, with or without the number that unused_path() adds.
  bool matches(const std::filesystem::path& path) const;
  /// Visits what matches on the disk. It enters only folders that match, and skips those it cannot read.
  void for_each_file(const std::function<void(const std::filesystem::path&)>& visit) const;

 private:
  std::string text_;
  TimeZone zone_;
  std::shared_ptr<GRegex> regex_;
};

/// Returns the path if no file has it, and otherwise the first free one of a-2.jpg, a-3.jpg and so on.
std::filesystem::path unused_path(const std::filesystem::path& path);

/// The path for an event's file, which is an unused one where a file has to be kept. By default a live source
/// keeps every file, and a recording keeps those of a live source. For a live source, a pattern with {time}
/// or {event-id} needs no look at the disk.
std::filesystem::path event_file_path(const FilePattern& pattern, const FrameResults& results,
                                      const Event& event, std::optional<bool> keep_existing = {});

}  // namespace ocellus
