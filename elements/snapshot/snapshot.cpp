#include <set>

#include "elements/base/sync_element.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// As 20250131T235959.123Z, which sorts by time and is a file's name anywhere.
std::string utc_stamp() {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  const Ref<gchar> seconds(g_date_time_format(now, "%Y%m%dT%H%M%S"));
  return message("{}.{:03}Z", seconds.get(), g_date_time_get_microsecond(now) / 1000);
}

const char* picture_type(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".png") return "image/png";
  check(extension == ".jpg" || extension == ".jpeg", "expected a path that ends in .jpg or .png, found '{}'",
        path.filename().string());
  return "image/jpeg";
}

std::string encoded(const Frame& frame, const char* type) {
  const Ref<GstSample> raw(gst_sample_new(frame.buffer, frame.caps, nullptr, nullptr));
  const Ref<GstCaps> wanted(gst_caps_new_empty_simple(type));
  g_autoptr(GError) error = nullptr;
  const Ref<GstSample> picture(gst_video_convert_sample(raw.get(), wanted.get(), 60 * GST_SECOND, &error));
  if (!picture) fail("a frame cannot be encoded: {}", error != nullptr ? error->message : "no reason given");
  GstBuffer* const buffer = gst_sample_get_buffer(picture.get());
  std::string bytes(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

/// The file appears only once it is whole.
void write_picture(const std::filesystem::path& path, const std::string& bytes) {
  std::error_code shows_in_writing;
  create_directories(path.parent_path(), shows_in_writing);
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
  static constexpr ElementInfo info{"snapshot", "Ocellus snapshots", "Saves a picture of each event",
                                    Media::mapped_video};
  struct Settings {
    std::filesystem::path path;
    std::vector<std::string> events;
  };

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("path", &Settings::path,
             "A .jpg or .png file, in which {time}, {stream}, {frame}, {type} and {label} are filled in")
        .require();
    table.add("events", &Settings::events, "Only events with one of these types or labels; empty for all");
  }

  static Settings prepare(Settings settings) {
    picture_type(settings.path);
    const std::string path = settings.path.string();
    check(path.find("{time}") != std::string::npos || path.find("{frame}") != std::string::npos,
          "each picture would replace the one before: put {{time}} or {{frame}} in the path");
    return settings;
  }

  Snapshot(Settings settings, GstElement* element) : settings_(std::move(settings)), log_(element) {}

  void process(const Frame& frame) override {
    const FrameResults& results = frame.results();
    if (results.events.empty()) return;
    std::string pattern = substitute(settings_.path.string(), "{time}", utc_stamp());
    pattern = substitute(pattern, "{frame}", message("{:06}", results.frame));
    pattern = substitute(pattern, "{stream}", escape_file_name(results.stream));
    std::set<std::string> paths;
    for (const Event& event : results.events) {
      if (!is_wanted(event)) continue;
      paths.insert(substitute(substitute(pattern, "{type}", escape_file_name(event.type)), "{label}",
                              escape_file_name(event.label)));
    }
    if (paths.empty()) return;
    const std::string bytes = encoded(frame, picture_type(settings_.path));
    for (const std::string& path : paths) {
      write_picture(path, bytes);
      log_.debug("wrote {}", path);
    }
  }

 private:
  bool is_wanted(const Event& event) const {
    return settings_.events.empty() || std::ranges::any_of(settings_.events, [&](const std::string& word) {
             return word == event.type || word == event.label;
           });
  }

  Settings settings_;
  Log log_;
};

}  // namespace

ElementClass snapshot_element() { return describe_element<Snapshot>(); }

}  // namespace ocellus
