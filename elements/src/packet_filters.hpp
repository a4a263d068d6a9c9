// What happens to the compressed frames of a stream on their way from the parser to the decoder.
#pragma once

#include <gst/gst.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace ocellus {

/// Drops the frames before the first key frame. They refer to pictures that never came, and would be grey.
void start_at_key_frame(GstPad* pad);

/// jpegdec stops its stream at a picture whose header is damaged, though the next picture needs nothing of
/// it. This lets the stream go on. An element that really fails also posts an error, which ends the
/// connection.
void pass_over_damaged_pictures(GstPad* pad);

/// An MPEG program stream need not name its codec, and its demuxer then says MPEG-2, though recorders put
/// H.264 and H.265 in it. This corrects the pad's caps by the first packet, and then calls `link`.
void identify_codec(GstPad* pad, std::function<void()> link);

/// A live playlist still lists segments that an earlier connection has read, and lists the same ones for ever
/// if its encoder has died. This remembers the latest packets, so that none is analysed twice.
class ReplayFilter : public std::enable_shared_from_this<ReplayFilter> {
 public:
  /// Drops the pad's first packets for as long as they repeat the end of what has passed before.
  void attach(GstPad* pad);

 private:
  /// `next` is the position in `history_` that a replay has reached.
  bool is_replayed(std::size_t hash, std::optional<std::size_t>& next);

  std::mutex mutex_;
  std::deque<std::size_t> history_;
};

}  // namespace ocellus
