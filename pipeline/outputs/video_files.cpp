#include "pipeline/outputs/video_files.hpp"

#include "elements/support/placeholders.hpp"
#include "elements/support/refs.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

fs::path numbered(const fs::path& video, int number) {
  return video.parent_path() /
         message("{}-{:05}{}", video.stem().string(), number, video.extension().string());
}

std::optional<int> number_of(const fs::path& file, const fs::path& video) {
  const std::string stem = file.stem().string();
  gint64 number = 0;
  if (!g_ascii_string_to_signed(stem.substr(stem.rfind('-') + 1).c_str(), 10, 0, G_MAXINT - 1, &number,
                                nullptr))
    return {};
  if (numbered(video, static_cast<int>(number)).filename() != file.filename()) return {};
  return number;
}

std::set<int> numbers_on_disk(const fs::path& video) {
  std::set<int> numbers;
  std::error_code no_folder_yet;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(absolute(video).parent_path(), no_folder_yet)) {
    if (const std::optional<int> number = number_of(entry.path(), video)) numbers.insert(*number);
  }
  return numbers;
}

/// A new frame rate would restart the encoder too, and the frames' timestamps say all that a player needs.
GstPadProbeReturn drop_caps(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  return GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_CAPS ? GST_PAD_PROBE_DROP
                                                                          : GST_PAD_PROBE_OK;
}

bool is_still(const fs::path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

}  // namespace

std::string segment_pattern(const fs::path& video) {
  return filled(fs::path(video).replace_extension(), "%", "%%") + "-%05d" + video.extension().string();
}

std::set<fs::path> video_folders(const Source& source) {
  std::set<fs::path> folders;
  for (const Output& output : source.outputs) {
    if (output.is_video() && output.path.has_parent_path()) folders.insert(output.path.parent_path());
  }
  return folders;
}

void spare_earlier_videos(Source& source, bool is_restart) {
  for (Output& output : source.outputs) {
    if (!output.is_video() || is_still(output.path)) continue;
    const std::set<int> numbers = numbers_on_disk(output.path);
    const int next = numbers.empty() ? 0 : *numbers.rbegin() + 1;
    std::error_code ignored;
    if (output.segment > 0) {
      output.first_segment = next;
    } else if ((is_restart || source.file().empty()) && is_regular_file(output.path, ignored)) {
      output.path = numbered(output.path, std::max(next, 1));
    }
  }
}

void delete_old_segments(const Output& video, const fs::path& just_finished) {
  if (video.keep == 0) return;
  std::set<int> numbers = numbers_on_disk(video.path);
  numbers.erase(numbers.upper_bound(number_of(just_finished, video.path).value_or(-1)), numbers.end());
  for (; std::ssize(numbers) > video.keep; numbers.erase(numbers.begin())) {
    remove(numbered(video.path, *numbers.begin()));
  }
}

void hold_to_first_frame(GstElement* filter) {
  const auto on_first = [](GstPad* pad, GstPadProbeInfo* /*info*/, gpointer element) {
    const Ref<GstCaps> first(gst_pad_get_current_caps(pad));
    const Ref<GstCaps> held(
        gst_caps_new_simple("video/x-raw", "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, nullptr));
    for (const char* field :
         {"format", "width", "height", "pixel-aspect-ratio", "colorimetry", "chroma-site"}) {
      if (const GValue* value = gst_structure_get_value(gst_caps_get_structure(first.get(), 0), field))
        gst_caps_set_value(held.get(), field, value);
    }
    g_object_set(element, "caps", held.get(), nullptr);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_caps, nullptr, nullptr);
    return GST_PAD_PROBE_REMOVE;
  };
  const Ref<GstPad> pad(gst_element_get_static_pad(filter, "src"));
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, on_first, filter, nullptr);
}

}  // namespace ocellus::pipeline
