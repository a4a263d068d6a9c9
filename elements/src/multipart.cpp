#include "elements/src/multipart.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "elements/src/callbacks.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/launch/chain.hpp"

namespace ocellus {
namespace {

/// multipartdemux discards parts until one states a type, which then holds for later parts that state none.
/// So this adds a type after the first boundary. The part's own type follows it, and overrides it.
void add_default_type(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [in_boundary = false](GstPadProbeInfo* info) mutable {
    GstBuffer* const buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    std::string bytes = bytes_of(buffer, 0, gst_buffer_get_size(buffer));
    const std::size_t boundary = in_boundary ? 0 : bytes.find('-');
    in_boundary = boundary != std::string::npos;
    const std::size_t end = bytes.find('\n', boundary);
    if (end == std::string::npos) return GST_PAD_PROBE_OK;
    bytes.insert(end + 1, "Content-Type: application/octet-stream\r\n");
    gst_buffer_unref(buffer);
    info->data = gst_buffer_new_memdup(bytes.data(), bytes.size());
    return GST_PAD_PROBE_REMOVE;
  });
}

bool is_text(std::string_view start) {
  return std::ranges::all_of(start,
                             [](char each) { return !g_ascii_iscntrl(each) || g_ascii_isspace(each); });
}

std::string type_of(const GstCaps* caps) { return gst_structure_get_name(gst_caps_get_structure(caps, 0)); }

}  // namespace

MultipartStream::MultipartStream(GstElement* bin, GstPad* input, const SourceSettings& settings,
                                 std::function<void(GstPad*)> on_stream)
    : settings_(settings),
      on_stream_(std::move(on_stream)),
      // Otherwise the decoder would join a truncated picture to the next, and lose both.
      jpeg_caps_(gst_caps_from_string("image/jpeg,parsed=true")) {
  const Ref<GstElement> outlet = build_chain(bin, {{"identity"}});
  sink_.reset(gst_element_get_static_pad(outlet.get(), "sink"));
  source_.reset(gst_element_get_static_pad(outlet.get(), "src"));
  const Ref<GstElement> demuxer = build_chain(bin, {{"multipartdemux"}});
  on_source_pads(demuxer.get(), [this](GstPad* pad) {
    add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
              [this, pad](GstPadProbeInfo* info) { return on_part(pad, info); });
  });
  for (GstElement* element : {outlet.get(), demuxer.get()}) gst_element_sync_state_with_parent(element);
  const Ref<GstPad> bytes(gst_element_get_static_pad(demuxer.get(), "sink"));
  add_default_type(bytes.get());
  gst_pad_link_full(input, bytes.get(), GST_PAD_LINK_CHECK_NOTHING);
}

GstPadProbeReturn MultipartStream::on_part(GstPad* pad, GstPadProbeInfo* info) {
  if (is_event(info, GST_EVENT_EOS)) {
    if (type_.empty())
      throw BusError({GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE}, "the wanted stream is missing");
    gst_pad_send_event(sink_.get(), gst_event_new_eos());
  }
  if (!GST_IS_BUFFER(info->data)) return GST_PAD_PROBE_DROP;
  const Ref<GstCaps> caps = caps_of(pad, GST_PAD_PROBE_INFO_BUFFER(info));
  if (caps && type_.empty()) start_stream(caps.get());
  if (!caps || type_of(caps.get()) != type_) return GST_PAD_PROBE_DROP;

  GstBuffer* const part = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  // The time of arrival is the only one that a camera's picture has, and `fps` needs it before the decoder.
  if (type_ == "image/jpeg" && !settings_.is_file())
    part->pts = (std::chrono::steady_clock::now() - start_) / std::chrono::nanoseconds(1);
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = gst_pad_chain(sink_.get(), part);
  return GST_PAD_PROBE_HANDLED;
}

Ref<GstCaps> MultipartStream::caps_of(GstPad* pad, GstBuffer* part) const {
  const std::string stated = media_type_at(pad);
  if (settings_.is_audio())
    return Ref<GstCaps>(stated.starts_with("audio/") ? gst_pad_get_current_caps(pad) : nullptr);
  const std::string start = bytes_of(part, 0, 64);
  if (start.starts_with("\xff\xd8\xff")) return Ref<GstCaps>(gst_caps_ref(jpeg_caps_.get()));
  if (is_text(start) || !(stated.starts_with("image/") || stated.starts_with("video/"))) return nullptr;
  return Ref<GstCaps>(stated == "image/jpeg" ? gst_caps_ref(jpeg_caps_.get())
                                             : gst_pad_get_current_caps(pad));
}

void MultipartStream::start_stream(GstCaps* caps) {
  type_ = type_of(caps);
  on_stream_(source_.get());
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (GstEvent* event :
       {gst_event_new_stream_start("multipart"), gst_event_new_caps(caps), gst_event_new_segment(&segment)})
    gst_pad_send_event(sink_.get(), event);
}

}  // namespace ocellus
