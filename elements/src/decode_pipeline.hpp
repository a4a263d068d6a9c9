#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "elements/src/decoder_probes.hpp"
#include "elements/src/liveness.hpp"
#include "elements/src/multipart.hpp"
#include "elements/src/packet_filters.hpp"
#include "elements/src/still_picture.hpp"

namespace ocellus {

/// The pipeline of one connection, which ends in raw video or audio:
///
///   reader -> parsebin -> decodebin -> converter -> output(), or reader -> parsebin -> StillPicture
///   the elements of `launch` -> converter -> output()
///
/// Whole compressed frames of the wanted stream pass between parsebin and decodebin. A MultipartStream may
/// stand between the two. The reader is the URI's source element, such as rtspsrc or filesrc. The wanted
/// stream is the video or the audio, as the property `media` says. A pipeline that does not decode ends
/// after the parser, and gives those frames.
class DecodePipeline {
 public:
  /// Streaming threads call these.
  struct Listener {
    /// Anything has arrived from the source.
    std::function<void()> on_data;
    /// A packet of the wanted stream has arrived.
    std::function<void()> on_packet;
    /// That packet is about to pass the pad into the decoder. The buffer is null at the end of the stream.
    std::function<void(GstPad*, GstBuffer*)> on_decoder_input;
    /// A still picture has arrived whole, and is the only frame.
    std::function<void(StillPicture&)> on_picture;
    /// The decoder has lost this many more frames.
    std::function<void(std::uint64_t)> on_undecodable;
    /// Asked only if `fps` is set.
    RedundancyTest is_redundant;
  };

  /// `settings` must outlive this object.
  DecodePipeline(const SourceSettings& settings, bool decodes, std::shared_ptr<ReplayFilter> replays,
                 Listener listener);
  DecodePipeline(const DecodePipeline&) = delete;
  DecodePipeline& operator=(const DecodePipeline&) = delete;
  /// Stops the pipeline, which may block for ever.
  ~DecodePipeline();

  GstElement* pipeline() const { return pipeline_.get(); }
  /// The sink pad that raw frames reach. A probe there must take them.
  GstPad* output() const { return output_.get(); }

  /// Notes what an `http-headers` message says about the response. Ignores other messages.
  void follow_element_message(GstMessage* message);
  /// Only from the first frame on can the whole pipeline answer the queries that this makes.
  StreamFacts facts() const;
  std::string describe_error(GstMessage* error) const;

 private:
  void build_for_uri();
  void build_for_launch();
  void hold_data_while_plugging();
  void set_up_element(GstElement* element) const;
  void watch_decoder(GstElement* element) const;
  void on_reader_pad(GstPad* pad);
  bool continues_parsing(GstCaps* caps);
  void on_parsed_pad(GstPad* pad);
  void decode(GstPad* pad);
  void decode_picture(GstPad* pad);
  void discard(GstPad* pad);
  /// The media type of the source as a whole, such as video/quicktime, or "" until it is known.
  std::string container() const;

  const SourceSettings& settings_;
  const bool decodes_;
  const std::shared_ptr<ReplayFilter> replays_;
  const Listener listener_;
  Ref<GstElement> pipeline_;
  Ref<GstElement> reader_;
  Ref<GstElement> parser_;
  Ref<GstElement> queue_;
  Ref<GstElement> decoder_;
  Ref<GstElement> converter_;
  Ref<GstPad> output_;
  std::optional<StillPicture> picture_;
  std::optional<MultipartStream> multipart_;
  std::atomic<bool> is_still_ = false;
  /// Held while parsebin adds the elements for the type that it has found.
  std::recursive_timed_mutex plugging_;
  /// From the HTTP headers: whether the server has answered, with a static file, and with a video/ type.
  std::atomic<bool> has_response_ = false;
  std::atomic<bool> is_stored_ = false;
  std::atomic<bool> is_served_as_video_ = false;
  std::atomic<bool> has_wanted_stream_ = false;
  mutable std::mutex mutex_;
  std::string container_;
};

}  // namespace ocellus
