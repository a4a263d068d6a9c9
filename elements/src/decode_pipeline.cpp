#include "elements/src/decode_pipeline.hpp"

#include <gst/base/gstbasesrc.h>
#include <gst/video/gstvideodecoder.h>

#include <algorithm>
#include <utility>

#include "elements/src/callbacks.hpp"
#include "elements/src/dhav_demuxer.hpp"
#include "elements/src/picture_sequence.hpp"
#include "elements/src/reader.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/launch/chain.hpp"
#include "elements/support/launch/launch.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/parallel.hpp"

namespace ocellus {
namespace {

constexpr const char* converter_name = "ocellus-converter";
constexpr const char* sink_name = "ocellus-end";
/// Each thread of a decoder holds frames of its own, and a live stream needs only to keep up.
constexpr int max_live_decoder_threads = 2;
/// libavcodec advises against more.
constexpr int max_decoder_threads = 16;

/// The elements at the end of the pipeline. Plain video/x-raw makes a hardware decoder hand over frames that
/// can be mapped. A source that can give any format chooses I420, and other formats pass through unchanged.
Chain sink_chain(const SourceSettings& settings, bool decodes) {
  const ElementSpec sink{"fakesink", {{"sync", "false"}, {"async", "false"}}, sink_name};
  if (!decodes) return {{.factory = "identity", .name = converter_name}, sink};
  return {{.factory = message("{}convert", settings.media_name()), .name = converter_name},
          {"capsfilter",
           {{"caps", settings.is_audio() ? "audio/x-raw,layout=interleaved"
                                         : "video/x-raw,format=I420;video/x-raw"}}},
          sink};
}

Ref<GstPad> sink_pad(GstElement* element) { return Ref<GstPad>(gst_element_get_static_pad(element, "sink")); }

/// Returns false if the element has its input already.
bool link(GstPad* pad, GstElement* element) {
  return gst_pad_link_full(pad, sink_pad(element).get(), GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK;
}

/// The values are those of GstAutoplugSelectResult, which has no public header.
int select_factory(GstElement* /*parser*/, GstPad* /*pad*/, GstCaps* /*caps*/, GstElementFactory* factory,
                   gpointer /*unused*/) {
  constexpr int use = 0;
  constexpr int skip = 2;
  // hlsdemux2 and its siblings need a player that selects streams and handles their buffering.
  return g_str_has_suffix(GST_OBJECT_NAME(factory), "demux2") ? skip : use;
}

/// Whether the demuxer may have guessed the codec wrongly. identify_codec() then checks it, and decodebin
/// parses the stream.
bool may_be_mislabelled(const std::string& container, const std::string& stream) {
  return container == "video/mpeg" && stream == "video/mpeg";
}

/// Only its name tells a file of Motion JPEG from a photo that has further pictures appended.
bool names_motion_jpeg(const std::string& uri) {
  const std::string path = lower_case(uri.substr(0, uri.find('?')));
  return path.ends_with(".mjpeg") || path.ends_with(".mjpg");
}

}  // namespace

DecodePipeline::DecodePipeline(const SourceSettings& settings, bool decodes,
                               std::shared_ptr<ReplayFilter> replays, Listener listener)
    : settings_(settings), decodes_(decodes), replays_(std::move(replays)), listener_(std::move(listener)) {
  if (settings.sequence > 0) {
    pipeline_ = parse_launch("appsrc name=pictures ! " + launch_text(sink_chain(settings_, true)));
    feed_picture_sequence(element_named(pipeline(), "pictures").get(), settings.file(), settings.sequence);
  } else {
    settings.uri.empty() ? build_for_launch() : build_for_uri();
  }
  converter_ = element_named(pipeline(), converter_name);
  output_ = sink_pad(element_named(pipeline(), sink_name).get());
  on_new_elements(pipeline(), [this](GstElement* element) {
    set_up_element(element);
    watch_decoder(element);
  });
}

DecodePipeline::~DecodePipeline() {
  gst_element_set_state(pipeline(), GST_STATE_NULL);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline()), nullptr, nullptr, nullptr);
}

void DecodePipeline::build_for_launch() {
  pipeline_ = parse_launch(settings_.launch + " ! " + launch_text(sink_chain(settings_, true)));
  for (const Ref<GstElement>& element : elements_in(pipeline())) {
    if (has_class(element.get(), "Depayloader")) set_up_element(element.get());
    watch_decoder(element.get());
  }
}

void DecodePipeline::build_for_uri() {
  register_dhav_demuxer();
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  const Ref<GstElement> first_after_decoder = build_chain(pipeline(), sink_chain(settings_, decodes_));
  // Of two elements that are not linked yet, a bin starts the later one first. That must be the decoder: the
  // parser reads a file as soon as it starts, and stops without an error if the decoder refuses its data.
  parser_ = build_chain(pipeline(), {{"parsebin"}});
  decoder_ = build_chain(pipeline(), {{decodes_ ? "decodebin" : "identity"}});
  reader_ = make_reader(settings_);
  gst_bin_add(GST_BIN(pipeline()), reader_.get());

  const auto on_caps = +[](GstElement* /*parser*/, GstPad* /*pad*/, GstCaps* caps, DecodePipeline* self) {
    return static_cast<gboolean>(self->continues_parsing(caps));
  };
  g_signal_connect(parser_.get(), "autoplug-continue", G_CALLBACK(on_caps), this);
  g_signal_connect(parser_.get(), "autoplug-select", G_CALLBACK(select_factory), nullptr);
  hold_data_while_plugging();
  on_source_pads(reader_.get(), [this](GstPad* pad) { on_reader_pad(pad); });
  on_source_pads(parser_.get(), [this](GstPad* pad) { on_parsed_pad(pad); });
  on_source_pads(decoder_.get(), [next = first_after_decoder.get()](GstPad* pad) { link(pad, next); });
  const Ref<GstPad> input = sink_pad(decoder_.get());
  add_probe(input.get(), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this, pad = input.get()](GstPadProbeInfo* info) {
              if (GST_IS_BUFFER(info->data)) listener_.on_decoder_input(pad, GST_PAD_PROBE_INFO_BUFFER(info));
              if (is_event(info, GST_EVENT_EOS)) listener_.on_decoder_input(pad, nullptr);
              return GST_PAD_PROBE_OK;
            });
}

/// parsebin discards the errors that an element posts while it is being plugged in. A demuxer pulls data in a
/// thread of its own, so it could fail just then, and its error would be lost.
void DecodePipeline::hold_data_while_plugging() {
  using Mutex = decltype(plugging_);
  const Ref<GstElement> finder = element_named(parser_.get(), "typefind");
  const auto lock = +[](Mutex* mutex) { mutex->lock(); };
  const auto unlock = +[](Mutex* mutex) { mutex->unlock(); };
  g_signal_connect_swapped(finder.get(), "have-type", G_CALLBACK(lock), &plugging_);
  g_signal_connect_data(finder.get(), "have-type", G_CALLBACK(unlock), &plugging_, nullptr,
                        static_cast<GConnectFlags>(G_CONNECT_SWAPPED | G_CONNECT_AFTER));
  on_buffers(sink_pad(finder.get()).get(), [this] {
    // GCC 12's ThreadSanitizer does not see a lock that is taken with a deadline on the steady clock.
    const std::unique_lock wait(plugging_, std::chrono::system_clock::now() + std::chrono::seconds(1));
  });
}

void DecodePipeline::set_up_element(GstElement* element) const {
  set_up_http_reader(element, settings_);
  if (const Ref<GstPad> pad = sink_pad(element); pad && has_class(element, "Depayloader"))
    on_buffers(pad.get(), listener_.on_data);
  // Otherwise multipartdemux waits for further streams, which never come.
  if (has_property(element, "single-stream")) g_object_set(element, "single-stream", TRUE, nullptr);
  if (has_property(element, "output-corrupt")) g_object_set(element, "output-corrupt", FALSE, nullptr);
  const bool is_remote = !settings_.is_file() && !settings_.uri.empty();
  // A decoder would count the machine's cores, whatever the cgroup's quota.
  const int threads = std::min(thread_budget(), is_remote ? max_live_decoder_threads : max_decoder_threads);
  if (has_class(element, "Decoder") && has_property(element, "max-threads"))
    gst_util_set_object_arg(G_OBJECT(element), "max-threads", std::to_string(threads).c_str());
  if (!is_remote) return;
  // A camera may send its parameter sets only once, with a frame that start_at_key_frame() drops.
  if (g_str_has_prefix(G_OBJECT_TYPE_NAME(element), "GstH26") && has_property(element, "config-interval"))
    g_object_set(element, "config-interval", -1, nullptr);
}

void DecodePipeline::watch_decoder(GstElement* element) const {
  if (!GST_IS_VIDEO_DECODER(element) || settings_.is_audio()) return;
  // The elements of `launch` that follow a decoder may need every frame, or change their times.
  if (settings_.fps > 0 && !settings_.uri.empty()) skip_redundant_pictures(element, listener_.is_redundant);
  count_lost_frames(element, listener_.on_undecodable);
}

void DecodePipeline::on_reader_pad(GstPad* pad) {
  const Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  if (is_unwanted_rtp(caps.get(), settings_) || !link(pad, parser_.get())) return discard(pad);
  on_buffers(pad, listener_.on_data);
}

/// parsebin asks this about the source's own type first, and then about each stream inside.
bool DecodePipeline::continues_parsing(GstCaps* caps) {
  const std::scoped_lock lock(mutex_);
  if (gst_caps_get_size(caps) == 0) return true;
  const std::string type = gst_structure_get_name(gst_caps_get_structure(caps, 0));
  if (!container_.empty()) return !may_be_mislabelled(container_, type);
  container_ = type;
  if (is_playlist(container_)) set_up_playlist_readers(pipeline(), settings_);
  if (container_.starts_with("multipart/")) return false;
  const bool is_captured =
      GST_IS_BASE_SRC(reader_.get()) && gst_base_src_is_live(GST_BASE_SRC(reader_.get()));
  is_still_ = StillPicture::reads(container_) && !is_captured && !is_served_as_video_ &&
              !names_motion_jpeg(settings_.uri);
  return !is_still_;
}

void DecodePipeline::on_parsed_pad(GstPad* pad) {
  const std::string type = media_type_at(pad);
  if (type.starts_with("multipart/") && !multipart_) {
    multipart_.emplace(pipeline(), pad, settings_, [this](GstPad* parts) { decode(parts); });
    return;
  }
  const bool is_wanted = settings_.is_audio() ? type.starts_with("audio/")
                                              : type.starts_with("video/") || type.starts_with("image/");
  if (!is_wanted) return discard(pad);
  has_wanted_stream_ = true;
  if (is_still_) return decode_picture(pad);
  if (may_be_mislabelled(container(), type)) return identify_codec(pad, [this, pad] { decode(pad); });
  decode(pad);
}

void DecodePipeline::decode(GstPad* pad) {
  if (!queue_ && is_playlist(container())) {
    // The queue lets the next segment download while this one plays.
    queue_ =
        build_chain(pipeline(), {{"queue", {{"max-size-buffers", "0"}, {"max-size-time", "4000000000"}}}});
    gst_element_link_pads_full(queue_.get(), "src", decoder_.get(), "sink", GST_PAD_LINK_CHECK_NOTHING);
    gst_element_sync_state_with_parent(queue_.get());
  }
  if (!link(pad, (queue_ ? queue_ : decoder_).get())) return discard(pad);
  on_buffers(pad, listener_.on_packet);
  if (queue_ && !settings_.is_file()) replays_->attach(pad);
  start_at_key_frame(pad);
  if (multipart_) pass_over_damaged_pictures(pad);
}

void DecodePipeline::decode_picture(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
            [this, &picture = picture_.emplace(container())](GstPadProbeInfo* info) {
              if (GST_IS_BUFFER(info->data)) picture.write(GST_PAD_PROBE_INFO_BUFFER(info));
              if (is_event(info, GST_EVENT_EOS)) listener_.on_picture(picture);
              return GST_PAD_PROBE_DROP;
            });
}

/// A stream that is merely left unlinked would stop the demuxer before it has found the wanted one.
void DecodePipeline::discard(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, [this](GstPadProbeInfo* info) {
    if (is_event(info, GST_EVENT_EOS) && !has_wanted_stream_)
      throw BusError({GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE}, "the wanted stream is missing");
    return GST_PAD_PROBE_DROP;
  });
}

std::string DecodePipeline::container() const {
  const std::scoped_lock lock(mutex_);
  return container_;
}

void DecodePipeline::follow_element_message(GstMessage* message) {
  if (!gst_message_has_name(message, "http-headers")) return;
  const GstStructure* const exchange = gst_message_get_structure(message);
  guint status = 0;
  has_response_ = gst_structure_get_uint(exchange, "http-status-code", &status) && status != 0;
  is_stored_ = describes_stored_file(exchange);
  is_served_as_video_ = describes_video(exchange);
  // The type finder knows a multipart stream only if its first part states a type.
  if (message->src == GST_OBJECT_CAST(reader_.get()) && describes_multipart(exchange))
    gst_util_set_object_arg(G_OBJECT(parser_.get()), "sink-caps", "multipart/x-mixed-replace");
}

StreamFacts DecodePipeline::facts() const {
  StreamFacts facts{.container = container(), .is_still = is_still_, .is_stored = is_stored_};
  if (decoder_)
    facts.codec = facts.is_still ? facts.container : media_type_at(sink_pad(decoder_.get()).get());
  if (facts.is_still) return facts;
  const Ref<GstQuery> latency(gst_query_new_latency());
  gboolean is_live = FALSE;
  if (gst_pad_peer_query(output(), latency.get()))
    gst_query_parse_latency(latency.get(), &is_live, nullptr, nullptr);
  facts.has_live_element = is_live != FALSE;
  if (facts.has_live_element) return facts;

  gint64 length = -1;
  if (gst_pad_peer_query_duration(output(), GST_FORMAT_TIME, &length) && length > 0) facts.duration = length;
  if (reader_ && gst_element_query_duration(reader_.get(), GST_FORMAT_BYTES, &length)) facts.size = length;
  return facts;
}

std::string DecodePipeline::describe_error(GstMessage* error) const {
  if (settings_.uri.empty()) {
    const Ref<GstPad> last(gst_pad_get_peer(sink_pad(converter_.get()).get()));
    if (std::string problem = last ? describe_device_memory(last.get()) : ""; !problem.empty())
      return problem;
  }
  if (!has_response_ && error->src == GST_OBJECT_CAST(reader_.get())) {
    if (std::string problem = describe_failed_request(error, settings_); !problem.empty()) return problem;
  }
  return describe_source_error(error, pipeline(), settings_.media_name());
}

}  // namespace ocellus
