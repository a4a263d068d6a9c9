// ocellussnapshot: saves the frame as a JPEG or PNG file when it has an event.
#include <set>

#include "elements/base/contract.hpp"
#include "elements/base/retention_settings.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/file_marks.hpp"
#include "elements/support/files/written_series.hpp"
#include "elements/support/video/still_image.hpp"
#include "models/results/events.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

const char* media_type_for(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".png") return "image/png";
  check(extension == ".jpg" || extension == ".jpeg", "expected a path that ends in .jpg or .png, found '{}'",
        path.filename().string());
  return "image/jpeg";
}

/// Adds the source's mark as a comment after the image's first chunk or segment, which has to stay first.
void add_mark(std::string& image, bool is_live) {
  using namespace std::string_literals;
  // The lengths and the CRC-32s below are those of these texts.
  static_assert(std::string_view(live_mark) == "Ocellus-live-source");
  static_assert(std::string_view(file_source_mark) == "Ocellus-file-source");
  const char* const mark = is_live ? live_mark : file_source_mark;
  if (image.starts_with("\x89PNG")) {
    constexpr std::size_t end_of_header = 33;
    image.insert(end_of_header,
                 "\0\0\0\x1btEXtComment\0"s + mark + (is_live ? "\xc4\xd5\xf5\x94" : "\x1f\x94\x65\xff"));
  } else {
    const auto byte = [&](std::size_t index) {
      return std::size_t{static_cast<std::uint8_t>(image.at(index))};
    };
    image.insert(4 + 256 * byte(4) + byte(5), "\xff\xfe\0\x15"s + mark);
  }
}

/// Writes atomically, so that no reader sees a partial file.
void write_image(const std::filesystem::path& path, const std::string& bytes) {
  std::error_code ignored;  // If the directory cannot be created, the write below fails.
  create_directories(path.parent_path(), ignored);
  g_autoptr(GError) error = nullptr;
  if (!g_file_set_contents_full(path.c_str(), bytes.data(), std::ssize(bytes), G_FILE_SET_CONTENTS_CONSISTENT,
                                0666, &error)) {
    const ErrorKind kind = error->code == G_FILE_ERROR_NOSPC   ? ErrorKind::no_space
                           : error->code == G_FILE_ERROR_ACCES ? ErrorKind::not_permitted
                                                               : ErrorKind::write;
    fail_as(kind, "{}: cannot be written: {}", path.string(), error->message);
  }
}

class Snapshot : public SyncElement {
 public:
  static constexpr ElementInfo info{"snapshot", "Ocellus snapshots", "Saves a still image of each event",
                                    Media::mapped_video};
  struct Settings : RetentionSettings {
    std::filesystem::path path;
    std::string timezone;
    std::vector<std::string> events;
    std::optional<bool> keep_existing;
  };

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("path", &Settings::path,
             "A .jpg or .png file, in which {event-id}, {time}, {date}, {stream}, {frame}, {type} and "
             "{label} are filled in")
        .fills({"event-id", "time", "date", "stream", "frame", "type", "label"})
        .require();
    table.add("timezone", &Settings::timezone, "The time zone of {date}; by default the system's");
    table.include<RetentionSettings>();
    table.add("events", &Settings::events,
              "Save only events with one of these types or labels; by default all");
    table.add("keep-existing", &Settings::keep_existing,
              "Write NAME-2 instead of replacing a file. By default a live source keeps every file, and a "
              "recording keeps only the files that a live source wrote");
  }

  static Settings prepare(Settings settings) {
    media_type_for(settings.path);  // Throws for an unsupported extension.
    const FilePattern pattern(settings.path, TimeZone(settings.timezone));
    check(pattern.has("{event-id}") || pattern.has("{time}") || pattern.has("{frame}"),
          "each snapshot would replace the one before: put {{event-id}}, {{time}} or {{frame}} in the path");
    return settings;
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
  }

  Snapshot(Settings settings, GstElement* element)
      : settings_(std::move(settings)),
        pattern_(settings_.path, TimeZone(settings_.timezone)),
        element_(element),
        log_(element) {}

  void process(const Frame& frame) override {
    const bool is_live = !frame.results().run.empty();
    if (!retention_) retention_.emplace(pattern_, frame.results().stream, settings_, is_live);
    for (const std::string& warning : retention_->take_warnings())
      post_warning(element_, bus_code_for(ErrorKind::write), warning);
    if (frame.results().events.empty()) return;

    const std::set<std::filesystem::path> files = name_files(frame.edit_results());
    if (files.empty()) return;
    std::string bytes = encode_still_image(frame.buffer, frame.caps, media_type_for(settings_.path));
    add_mark(bytes, is_live);
    for (const std::filesystem::path& file : files) {
      write_image(file, bytes);
      retention_->add(file);
      note_series_written(pattern_.of_stream(frame.results().stream));
      log_.debug("wrote {}", file.string());
    }
  }

 private:
  /// A pipeline names the file before the frame gets here, so that its other outputs can report it too.
  std::set<std::filesystem::path> name_files(FrameResults& results) const {
    std::set<std::filesystem::path> files;
    for (Event& event : results.events) {
      if (!is_selected(event, settings_.events)) continue;
      const std::filesystem::path file =
          pattern_.matches(event.snapshot)
              ? std::filesystem::path(event.snapshot)
              : event_file_path(pattern_, results, event, settings_.keep_existing);
      if (event.snapshot.empty()) event.snapshot = file;
      files.insert(file);
    }
    return files;
  }

  Settings settings_;
  FilePattern pattern_;
  std::optional<Retention> retention_;
  GstElement* element_;
  Log log_;
};

}  // namespace

ElementClass snapshot_element() { return describe_element<Snapshot>(); }

}  // namespace ocellus
