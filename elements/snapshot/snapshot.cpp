// ocellussnapshot: saves the frame as a JPEG or PNG file when it has an event.
#include <set>

#include "elements/base/contract.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/meta/provenance.hpp"
#include "elements/support/file_marks.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Formats nanoseconds since the Unix epoch as 20250131T235959.123Z, which sorts chronologically and is a
/// valid file name on every system.
std::string utc_stamp(std::int64_t utc) {
  std::string stamp = utc_text(utc);
  std::erase_if(stamp, [](char each) { return each == '-' || each == ':'; });
  return stamp;
}

/// Returns the path if no file has it, and otherwise the first free one of a-2.jpg, a-3.jpg and so on.
std::filesystem::path unused_path(const std::filesystem::path& path) {
  std::filesystem::path free = path;
  std::error_code ignored;
  for (int number = 2; exists(free, ignored); ++number)
    free.replace_filename(message("{}-{}{}", path.stem().string(), number, path.extension().string()));
  return free;
}

const char* media_type_for(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".png") return "image/png";
  check(extension == ".jpg" || extension == ".jpeg", "expected a path that ends in .jpg or .png, found '{}'",
        path.filename().string());
  return "image/jpeg";
}

Ref<GstSample> converted(const Ref<GstSample>& sample, const std::string& caps) {
  const Ref<GstCaps> wanted(gst_caps_from_string(caps.c_str()));
  g_autoptr(GError) error = nullptr;
  Ref<GstSample> result(gst_video_convert_sample(sample.get(), wanted.get(), 60 * GST_SECOND, &error));
  if (!result) fail("a frame cannot be encoded: {}", error != nullptr ? error->message : "no reason given");
  return result;
}

/// Viewers show a still image with square pixels, and jpegenc takes any YUV for full-range BT.601. So the
/// frame is first converted to RGB with square pixels.
std::string encoded(const Frame& frame, const char* type) {
  const Ref<GstSample> raw(gst_sample_new(frame.buffer, frame.caps, nullptr, nullptr));
  const Ref<GstSample> image =
      converted(converted(raw, "video/x-raw,format=RGB,pixel-aspect-ratio=1/1"), type);
  GstBuffer* const buffer = gst_sample_get_buffer(image.get());
  std::string bytes(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

/// Adds `live_mark` as a comment after the image's first chunk or segment, which has to stay first.
void add_live_mark(std::string& image) {
  using namespace std::string_literals;
  // The lengths and the CRC-32 below are those of this text.
  static_assert(std::string_view(live_mark) == "Ocellus-live-source");
  if (image.starts_with("\x89PNG")) {
    constexpr std::size_t end_of_header = 33;
    image.insert(end_of_header, "\0\0\0\x1btEXtComment\0"s + live_mark + "\xc4\xd5\xf5\x94");
  } else {
    const auto byte = [&](std::size_t index) {
      return std::size_t{static_cast<std::uint8_t>(image.at(index))};
    };
    image.insert(4 + 256 * byte(4) + byte(5), "\xff\xfe\0\x15"s + live_mark);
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
  struct Settings {
    std::filesystem::path path;
    std::vector<std::string> events;
    std::optional<bool> keep_existing;
  };

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("path", &Settings::path,
             "A .jpg or .png file, in which {time}, {stream}, {frame}, {type} and {label} are filled in")
        .fills({"time", "stream", "frame", "type", "label"})
        .require();
    table.add("events", &Settings::events,
              "Save only events with one of these types or labels; by default all");
    table.add("keep-existing", &Settings::keep_existing,
              "Write NAME-2 instead of replacing a file. By default a live source keeps every file, and a "
              "recording keeps only the files that a live source wrote");
  }

  static Settings prepare(Settings settings) {
    media_type_for(settings.path);  // Throws for an unsupported extension.
    const std::string path = settings.path.string();
    check(path.find("{time}") != std::string::npos || path.find("{frame}") != std::string::npos,
          "each snapshot would replace the one before: put {{time}} or {{frame}} in the path");
    return settings;
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
  }

  Snapshot(Settings settings, GstElement* element) : settings_(std::move(settings)), log_(element) {}

  void process(const Frame& frame) override {
    const FrameResults& results = frame.results();
    if (results.events.empty()) return;
    std::string pattern =
        substitute(settings_.path.string(), "{time}", utc_stamp(results.capture_time.value_or(utc_now())));
    pattern = substitute(pattern, "{frame}", message("{:06}", results.frame));
    pattern = substitute(pattern, "{stream}", escape_file_name(results.stream));
    std::set<std::string> paths;
    for (const Event& event : results.events) {
      if (!is_wanted(event)) continue;
      paths.insert(substitute(substitute(pattern, "{type}", escape_file_name(event.type)), "{label}",
                              escape_file_name(event.label)));
    }
    if (paths.empty()) return;
    std::string bytes = encoded(frame, media_type_for(settings_.path));
    const bool is_live = !results.run.empty();
    if (is_live) add_live_mark(bytes);
    for (const std::string& path : paths) {
      // A camera's frame numbers start again with each run, and its earlier snapshots cannot be taken again.
      const bool keeps_existing =
          settings_.keep_existing.value_or(is_live || has_near_start(path, live_mark));
      const std::filesystem::path file = keeps_existing ? unused_path(path) : std::filesystem::path(path);
      write_image(file, bytes);
      log_.debug("wrote {}", file.string());
    }
  }

 private:
  bool is_wanted(const Event& event) const {
    return settings_.events.empty() || std::ranges::any_of(settings_.events, [&](const std::string& name) {
             return name == event.type || name == event.label;
           });
  }

  Settings settings_;
  Log log_;
};

}  // namespace

ElementClass snapshot_element() { return describe_element<Snapshot>(); }

}  // namespace ocellus
