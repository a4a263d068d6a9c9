#include "elements/src/decoder_probes.hpp"

#include <gst/video/gstvideodecoder.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "elements/src/callbacks.hpp"
#include "elements/src/packet_reader.hpp"

namespace ocellus {
namespace {

constexpr unsigned packets_and_events = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;
/// No decoder holds more frames than this: up to 16 for reordering, and one for each thread.
constexpr std::uint32_t max_decoder_delay = 40;
constexpr const char* loss_counter_key = "ocellus-loss-counter";

/// A pad probe that keeps from the decoder the non-reference pictures that `fps` would drop anyway.
class PictureSkipper {
 public:
  explicit PictureSkipper(RedundancyTest is_redundant) : is_redundant_(std::move(is_redundant)) {}

  GstPadProbeReturn operator()(GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data))
      return skips(GST_PAD_PROBE_INFO_BUFFER(info)) ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
    packets_.follow(GST_PAD_PROBE_INFO_EVENT(info));
    return GST_PAD_PROBE_OK;
  }

 private:
  bool skips(GstBuffer* packet) {
    const PacketReader::Content content = packets_.read(packet);
    if (content == PacketReader::Content::unknown) return false;
    // A frame with no timestamp is timed by counting frames, so none may be missing.
    lacks_times_ |= !GST_BUFFER_PTS_IS_VALID(packet);
    const GstClockTime time = packets_.running_time(packet);
    if (lacks_times_ || !GST_CLOCK_TIME_IS_VALID(time)) return false;
    if (content == PacketReader::Content::unreferenced_picture && !GST_BUFFER_IS_DISCONT(packet) &&
        follows_redundantly(time))
      return true;
    decoded_.push_back(time);
    if (decoded_.size() > max_decoder_delay) decoded_.pop_front();
    return false;
  }

  bool follows_redundantly(GstClockTime time) const {
    // The watchdog and the clock of a live stream go by decoded frames, so one a second is always decoded.
    return std::ranges::any_of(decoded_, [&](GstClockTime earlier) {
      return earlier < time && time - earlier < GST_SECOND && is_redundant_(earlier, time);
    });
  }

  RedundancyTest is_redundant_;
  PacketReader packets_;
  /// The times of the latest pictures that went to the decoder.
  std::deque<GstClockTime> decoded_;
  bool lacks_times_ = false;
};

/// libavcodec drops a damaged frame silently, so this compares what enters a decoder with what leaves.
/// Where packets cannot be matched with frames, it has only the drops that the decoder announces.
class LossCounter {
 public:
  LossCounter(GstVideoDecoder* decoder, std::function<void(std::uint64_t)> on_loss)
      : decoder_(decoder), on_loss_(std::move(on_loss)) {}

  void on_input(GstPadProbeInfo* info) {
    if (!GST_IS_BUFFER(info->data)) return packets_.follow(GST_PAD_PROBE_INFO_EVENT(info));
    GstBuffer* const packet = GST_PAD_PROBE_INFO_BUFFER(info);
    const bool is_expected = expects_frame_from(packet);
    const std::int64_t inside = frames_inside();
    ++packet_count_;
    const std::scoped_lock lock(mutex_);
    // A decoder that has a thread of its own may be just handing a frame over, so a loss must be seen twice.
    const std::int64_t missing = missing_locked() - inside;
    raise_count_locked(std::min(missing, std::exchange(last_missing_, missing)));
    pictures_ += is_expected ? 1 : 0;
    has_fields_ |= packets_.has_fields();
  }

  void on_output(const GstPadProbeInfo* info) {
    const std::scoped_lock lock(mutex_);
    frames_ += GST_IS_BUFFER(info->data) ? 1 : 0;
    if (is_event(info, GST_EVENT_EOS)) raise_count_locked(missing_locked());
  }

  /// Called for each QoS message from the decoder.
  void on_announced_drop() {
    const std::scoped_lock lock(mutex_);
    raise_count_locked(++announced_);
  }

 private:
  bool expects_frame_from(GstBuffer* packet) {
    if (packets_.read(packet) == PacketReader::Content::unknown || packets_.is_hidden(packet)) return false;
    const GstClockTime time = packets_.running_time(packet);
    if (!GST_CLOCK_TIME_IS_VALID(time)) return true;
    // In an open GOP, the pictures that precede the first key frame refer to some that never came.
    if (!GST_CLOCK_TIME_IS_VALID(first_time_)) first_time_ = time;
    return time >= first_time_;
  }

  /// The number of frames that the decoder has taken in and may still output.
  std::int64_t frames_inside() const {
    // A decoder that does its own parsing may hold a picture that is not yet in its list.
    if (!gst_video_decoder_get_packetized(decoder_)) return 1;
    GList* const frames = gst_video_decoder_get_frames(decoder_);
    std::int64_t count = 0;
    for (const GList* link = frames; link != nullptr; link = link->next) {
      auto* const frame = static_cast<GstVideoCodecFrame*>(link->data);
      // Some decoders never take a lost frame off the list.
      count += packet_count_ - frame->system_frame_number <= max_decoder_delay ? 1 : 0;
      gst_video_codec_frame_unref(frame);
    }
    g_list_free(frames);
    return count;
  }

  std::int64_t missing_locked() const { return (has_fields_ ? pictures_ / 2 : pictures_) - frames_; }

  void raise_count_locked(std::int64_t lost) {
    if (lost > lost_) on_loss_(static_cast<std::uint64_t>(lost - std::exchange(lost_, lost)));
  }

  GstVideoDecoder* const decoder_;
  const std::function<void(std::uint64_t)> on_loss_;

  /// Only the thread that feeds the decoder uses these.
  PacketReader packets_;
  std::uint32_t packet_count_ = 0;
  GstClockTime first_time_ = GST_CLOCK_TIME_NONE;

  std::mutex mutex_;
  bool has_fields_ = false;
  /// The pictures that have entered the decoder, and the frames that have left it.
  std::int64_t pictures_ = 0;
  std::int64_t frames_ = 0;
  std::int64_t announced_ = 0;
  std::int64_t last_missing_ = 0;
  std::int64_t lost_ = 0;
};

}  // namespace

void skip_redundant_pictures(GstElement* decoder, RedundancyTest is_redundant) {
  add_probe(GST_VIDEO_DECODER_SINK_PAD(decoder), packets_and_events, PictureSkipper(std::move(is_redundant)));
}

void count_lost_frames(GstElement* decoder, std::function<void(std::uint64_t)> on_loss) {
  const auto counter = std::make_shared<LossCounter>(GST_VIDEO_DECODER(decoder), std::move(on_loss));
  // The probes own the counter, and last as long as the decoder.
  g_object_set_data(G_OBJECT(decoder), loss_counter_key, counter.get());
  add_probe(GST_VIDEO_DECODER_SINK_PAD(decoder), packets_and_events, [counter](GstPadProbeInfo* info) {
    counter->on_input(info);
    return GST_PAD_PROBE_OK;
  });
  add_probe(GST_VIDEO_DECODER_SRC_PAD(decoder), packets_and_events, [counter](GstPadProbeInfo* info) {
    counter->on_output(info);
    return GST_PAD_PROBE_OK;
  });
}

void follow_qos_message(GstMessage* message) {
  if (auto* const counter =
          static_cast<LossCounter*>(g_object_get_data(G_OBJECT(message->src), loss_counter_key)))
    counter->on_announced_drop();
}

}  // namespace ocellus
