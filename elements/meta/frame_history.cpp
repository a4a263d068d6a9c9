#include "elements/meta/frame_history.hpp"

#include <algorithm>

#include "elements/meta/pads.hpp"
#include "elements/meta/stale_metas.hpp"
#include "ocellus/meta.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// More than an encoder's look-ahead and a full queue hold together.
constexpr std::size_t max_frames_on_detour = 512;

bool shows_same_view(const Geometry& a, const Geometry& b) {
  return a.source == b.source && a.buffer == b.buffer && a.to_buffer == b.to_buffer &&
         a.is_known == b.is_known;
}

std::shared_ptr<SharedWarning> loss_warning(const std::string& place) {
  return std::make_shared<SharedWarning>(message(
      "frames lose their results {}, so redaction covers whole frames where it cannot know what to hide",
      place));
}

}  // namespace

void FrameHistory::add(GstBuffer* buffer, FrameSize size, GstClockTime time, bool keeps_results) {
  Geometry geometry = geometry_of(buffer);
  if (geometry.source.width == 0) geometry = Geometry::of_source(size);
  const std::scoped_lock lock(mutex_);
  if (!summary_) summary_ = {.geometry = geometry, .first_time = time};
  if (!shows_same_view(summary_->geometry, geometry)) summary_->geometry_since = frames_;
  summary_->geometry = std::move(geometry);
  summary_->follows_detector |= follows_detector(*find_results(buffer));
  ++frames_;
  if (!keeps_results) return;
  if (recent_.size() == max_frames_on_detour) recent_.pop_front();
  GstBuffer* const kept = recent_.emplace_back(gst_buffer_new()).get();
  kept->pts = time;
  copy_our_metas(buffer, kept);
}

std::optional<FrameHistory::Summary> FrameHistory::summary() const {
  const std::scoped_lock lock(mutex_);
  return summary_;
}

bool FrameHistory::copy_results(GstBuffer* buffer, GstClockTime time, std::int64_t& index) const {
  if (!GST_CLOCK_TIME_IS_VALID(time)) return false;
  const std::scoped_lock lock(mutex_);
  const std::int64_t oldest = frames_ - std::ssize(recent_);
  for (std::int64_t i = std::max(index, oldest); i < frames_; ++i) {
    GstBuffer* const kept = recent_[static_cast<std::size_t>(i - oldest)].get();
    if (kept->pts != time) continue;
    copy_our_metas(kept, buffer);
    index = i + 1;
    return true;
  }
  return false;
}

void ResultsRestorer::add_start(std::shared_ptr<const FrameHistory> history, bool is_plain,
                                const std::string& place) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(starts_, history, &Start::history);
  if (known == starts_.end()) {
    starts_.push_back({std::move(history), is_plain, place, loss_warning(place)});
  } else {
    known->is_plain = is_plain;
  }
}

void ResultsRestorer::expect_results(bool follows_detector, bool warns) {
  const std::scoped_lock lock(mutex_);
  if (fallback_) return;
  fallback_ = {.is_known = false,
               .has_lost_objects = follows_detector,
               .warning = warns ? loss_warning("before this") : nullptr};
}

void ResultsRestorer::restore(GstPad* pad, GstBuffer*& buffer) {
  const std::scoped_lock lock(mutex_);
  if (frames_++ == 0) first_time_ = running_time_at(pad, buffer);
  mark_lost_metas(buffer);
  if ((starts_.empty() && !fallback_) || find_results(buffer) != nullptr) return;
  const std::optional<GstVideoInfo> video = raw_video_at(pad);
  if (!video) return;
  const FrameSize size{video->width, video->height};
  for (Start& start : starts_) {
    const std::optional<FrameHistory::Summary> summary = start.history->summary();
    if (!summary) continue;
    buffer = gst_buffer_make_writable(buffer);
    restore_from(start, *summary, buffer, size, running_time_at(pad, buffer));
    // Of merged streams, any one may have had a detector.
    if (start.is_plain || summary->follows_detector) return;
  }
  if (!fallback_ || find_results(buffer) != nullptr) return;
  Geometry unknown = *fallback_;
  unknown.source = unknown.buffer = size;
  unknown.clip = size.box();
  buffer = gst_buffer_make_writable(buffer);
  set_geometry(buffer, std::move(unknown));
}

void ResultsRestorer::mark_lost_metas(GstBuffer*& buffer) {
  if (starts_.empty() || passes_standard_metas_) return;
  passes_standard_metas_ = has_standard_metas(buffer);
  const auto start =
      std::ranges::find_if(starts_, [](const Start& each) { return each.history->had_standard_metas(); });
  if (passes_standard_metas_ || start == starts_.end()) return;
  buffer = gst_buffer_make_writable(buffer);
  mark_stale_metas(buffer, start->place);
}

void ResultsRestorer::restore_from(Start& start, const FrameHistory::Summary& summary, GstBuffer* buffer,
                                   FrameSize size, GstClockTime time) const {
  // If a muxer or a jitter buffer shifts the timestamps, an equal one belongs to another frame.
  const bool keeps_timestamps = start.is_plain && first_time_ == summary.first_time;
  if (keeps_timestamps && size == summary.geometry.buffer &&
      start.history->copy_results(buffer, time, start.next_index)) {
    return;
  }
  Geometry geometry = summary.geometry;
  // Frames keep their order, so once as many have come out as went in before a change, it has arrived.
  const bool is_certain = start.is_plain && frames_ > summary.geometry_since && size == geometry.buffer;
  geometry.is_known &= is_certain;
  geometry.has_lost_objects |= summary.follows_detector;
  geometry.since_detection = {};
  if (!is_certain || summary.follows_detector) geometry.warning = start.warning;
  geometry.follow(Move::stretch(geometry.buffer, size));
  set_geometry(buffer, std::move(geometry));
}

}  // namespace ocellus
