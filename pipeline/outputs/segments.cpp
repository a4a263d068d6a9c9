#include "pipeline/outputs/segments.hpp"

#include "elements/support/file_marks.hpp"
#include "elements/support/launch/chain.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/config/video_format.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr int max_padded_number = 99'999;
/// Eight digits are a date.
constexpr int max_number = 9'999'999;

std::optional<int> number_of(const fs::path& file, const fs::path& video) {
  const std::string stem = file.stem().string();
  gint64 number = 0;
  if (!g_ascii_string_to_signed(stem.substr(stem.rfind('-') + 1).c_str(), 10, 0, max_number, &number,
                                nullptr))
    return {};
  if (numbered_video(video, static_cast<int>(number)).filename() != file.filename()) return {};
  return number;
}

/// Whether the file starts as GStreamer's muxers start a segment. Matroska names its muxer. In MP4, the mark
/// is a fragmented file's `mehd` box beside the metadata handler that qtmux writes.
bool is_our_segment(const fs::path& file) {
  std::error_code ignored;
  if (!is_regular_file(symlink_status(file, ignored))) return false;
  const auto has = [&](const char* text) { return has_near_start(file, text); };
  return has("GStreamer matroskamux") || (has("mehd") && has("mhlrmdir"));
}

/// In seconds. A segment that a kill cut short may state less than it holds, which only keeps more.
double duration_of(const fs::path& file) {
  const char* const demuxer = video_format(file).element == "matroskamux" ? "matroskademux" : "qtdemux";
  const Ref<GstElement> pipeline(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  const Ref<GstElement> sink = build_chain(pipeline.get(), {{"fakesink"}});
  const Ref<GstElement> reader = build_chain(pipeline.get(), {{"filesrc", {{"location", file}}}});
  const Ref<GstElement> demux = build_chain(pipeline.get(), {{demuxer}});
  gst_element_link(reader.get(), demux.get());
  const auto link = +[](GstElement* from, GstPad* /*pad*/, GstElement* to) { gst_element_link(from, to); };
  g_signal_connect(demux.get(), "pad-added", G_CALLBACK(link), sink.get());

  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  const auto outcomes = static_cast<GstMessageType>(GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR);
  const Ref<GstMessage> outcome(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 5 * GST_SECOND, outcomes));
  gint64 duration = 0;
  const bool is_known =
      gst_element_query_duration(pipeline.get(), GST_FORMAT_TIME, &duration) && duration > 0;
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  return is_known ? static_cast<double>(duration) / GST_SECOND : 0;
}

}  // namespace

fs::path numbered_video(const fs::path& video, int number) {
  return video.parent_path() /
         message("{}-{:05}{}", video.stem().string(), number, video.extension().string());
}

std::set<int> numbers_on_disk(const fs::path& video) {
  std::set<int> all;
  std::error_code no_folder_yet;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(absolute(video).parent_path(), no_folder_yet)) {
    if (const std::optional<int> number = number_of(entry.path(), video)) all.insert(*number);
  }
  // A number of over five digits, with neither neighbour on disk, is more likely a date or a time of day.
  std::set<int> numbers;
  for (const int number : all) {
    if (number <= max_padded_number || all.contains(number - 1) || all.contains(number + 1))
      numbers.insert(number);
  }
  return numbers;
}

void SegmentRetention::delete_old_segments(const fs::path& open) {
  if (keep_ == 0) return;
  std::set<int> numbers = numbers_on_disk(video_);
  if (const std::optional<int> number = number_of(open, video_))
    numbers.erase(numbers.lower_bound(*number), numbers.end());
  std::erase_if(footage_, [&](const auto& known) { return !numbers.contains(known.first); });
  if (std::ssize(numbers) <= keep_) return;

  double footage = 0;
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    if (footage < keep_) {
      footage += footage_of(*number);
    } else if (const fs::path file = numbered_video(video_, *number); may_delete(file)) {
      Log::pipeline().info("deleting {}, to keep {} segments", file.string(), keep_);
      remove(file);
    }
  }
}

bool SegmentRetention::may_delete(const fs::path& segment) const {
  return is_our_segment(segment) && !(is_recording_ && has_near_start(segment, live_mark));
}

double SegmentRetention::footage_of(int number) {
  // A segment ends at a key frame, so a whole one may be somewhat short.
  constexpr double whole_from = 0.75;
  if (const auto known = footage_.find(number); known != footage_.end()) return known->second;
  const fs::path file = numbered_video(video_, number);
  const double share = may_delete(file) ? duration_of(file) / seconds_ : 0;
  return footage_[number] = share >= whole_from ? 1 : share;
}

}  // namespace ocellus::pipeline
