#include "elements/src/probe.hpp"

#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "elements/src/watchdog.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Many cameras state no frame rate, so their frames are counted for this long.
constexpr std::chrono::seconds rate_measuring_time{2};

std::string codec_name(const Connection::Status& status) {
  static const std::map<std::string, std::string> names{
      {"video/x-h264", "H.264"}, {"video/x-h265", "H.265"},   {"image/jpeg", "JPEG"},
      {"image/png", "PNG"},      {"video/x-vp8", "VP8"},      {"video/x-vp9", "VP9"},
      {"video/x-av1", "AV1"},    {"video/mpeg", "MPEG"},      {"video/x-raw", "raw"},
      {"audio/x-raw", "raw"},    {"audio/mpeg", "MPEG audio"}};
  const auto known = names.find(status.codec);
  return known != names.end() ? known->second : status.codec;
}

/// What the first frames of a connection show.
class FirstFrames {
 public:
  std::uint64_t count() const { return count_; }

  void add(DecodedFrame frame) {
    if (count_++ == 0) {
      caps_ = std::move(frame.caps);
      first_time_ = frame.captured;
    }
    if (first_time_ && frame.captured) span_ = *frame.captured - *first_time_;
  }

  bool suffice(const Connection::Status& status) const {
    if (count_ == 0) return false;
    return status.kind == StreamKind::recording || field("width") == 0 || stated_rate() > 0 ||
           span_ >= rate_measuring_time;
  }

  Answer answer(const Connection::Status& status) const {
    Answer answer{.is_live = status.kind != StreamKind::recording, .frame_rate = stated_rate()};
    std::vector<std::string> parts;
    if (!status.codec.empty()) parts.push_back(codec_name(status));
    parts.push_back(field("width") > 0 ? message("{}x{}", field("width"), field("height"))
                                       : message("{} Hz", field("rate")));
    if (answer.frame_rate > 0) {
      parts.push_back(message("{:g} fps", std::round(answer.frame_rate * 100) / 100));
    } else if (field("width") > 0 && span_.count() > 0) {
      answer.frame_rate = static_cast<double>(count_ - 1) / span_.count();
      parts.push_back(message("about {:.{}f} fps", answer.frame_rate, answer.frame_rate < 5 ? 1 : 0));
    }
    parts.emplace_back(status.kind == StreamKind::polled ? "a picture that is polled"
                       : answer.is_live                  ? "live"
                                                         : "a recording");
    answer.text = join(parts);
    return answer;
  }

 private:
  int field(const char* name) const {
    int value = 0;
    gst_structure_get_int(gst_caps_get_structure(caps_.get(), 0), name, &value);
    return value;
  }

  double stated_rate() const {
    int frames = 0;
    int seconds = 1;
    gst_structure_get_fraction(gst_caps_get_structure(caps_.get(), 0), "framerate", &frames, &seconds);
    return static_cast<double>(frames) / seconds;
  }

  std::uint64_t count_ = 0;
  Ref<GstCaps> caps_;
  std::optional<Connection::Clock::time_point> first_time_;
  std::chrono::duration<double> span_{};
};

}  // namespace

Answer probe_source(SourceSettings settings, const std::stop_token& stop) {
  using namespace std::chrono_literals;
  settings.fps = 0;
  const auto channel = std::make_shared<FrameChannel>(may_be_live(settings), settings.is_audio());
  const std::stop_callback stop_waiting(stop, [&] { channel->set_flushing(true); });
  const std::shared_ptr<Connection> connection = Connection::open(
      {.settings = settings, .channel = channel, .replays = std::make_shared<ReplayFilter>()});
  Watchdog watchdog(settings);
  FirstFrames frames;
  Connection::Status status;
  do {
    status = connection->wait_for_change(20ms, stop);
    while (frames.count() + channel->status().dropped < status.frames) {
      DecodedFrame frame = channel->pop();
      if (!frame.buffer) break;
      frames.add(std::move(frame));
    }
  } while (!frames.suffice(status) && !watchdog.is_over(status) && !stop.stop_requested());
  connection->close();
  connection->wait_until_closed(1s);
  if (frames.count() > 0) return frames.answer(status);
  if (status.failure) throw BusError(*status.failure);
  fail("it gives no frame");
}

}  // namespace ocellus
