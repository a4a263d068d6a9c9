#include "elements/packets/packet_parser.hpp"

#include <string_view>
#include <utility>

#include "elements/support/errors.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

GQuark media_type_of(GstCaps* caps) {
  return g_quark_from_string(gst_structure_get_name(gst_caps_get_structure(caps, 0)));
}

/// The parser for the caps, or null if they need none, and the caps that it must give.
std::pair<const char*, const char*> parser_for(GstCaps* caps) {
  const GstStructure* const fields = gst_caps_get_structure(caps, 0);
  const std::string_view type = gst_structure_get_name(fields);
  if (type == "video/x-h264") return {"h264parse", "video/x-h264,stream-format=avc,alignment=au"};
  if (type == "video/x-h265") return {"h265parse", "video/x-h265,stream-format=hvc1,alignment=au"};
  if (type != "image/jpeg")
    fail_as(ErrorKind::format, "only H.264, H.265 and Motion JPEG can be copied, but the source has {}",
            type);
  // Demuxers and depayloaders give whole pictures.
  gboolean is_parsed = FALSE;
  gst_structure_get_boolean(fields, "parsed", &is_parsed);
  const bool is_whole = is_parsed || gst_structure_has_field(fields, "framerate");
  return {is_whole ? nullptr : "jpegparse", "image/jpeg"};
}

Ref<GstPad> lone_pad(GstPadDirection direction, const char* caps) {
  const Ref<GstCaps> allowed(gst_caps_from_string(caps));
  GstPadTemplate* const kind = gst_pad_template_new("lone", direction, GST_PAD_ALWAYS, allowed.get());
  const Ref<GstObject> owner(GST_OBJECT(gst_object_ref_sink(kind)));
  return Ref<GstPad>(GST_PAD(gst_object_ref_sink(gst_pad_new_from_template(kind, "lone"))));
}

}  // namespace

PacketParser::PacketParser(GstCaps* caps, Listener listener)
    : listener_(std::move(listener)), media_type_(media_type_of(caps)) {
  const auto [factory, wanted] = parser_for(caps);
  if (factory == nullptr) return;
  GstElement* const created = gst_element_factory_make(factory, nullptr);
  if (created == nullptr) fail_as(ErrorKind::not_found, "GStreamer's element {} is not installed", factory);
  parser_.reset(GST_ELEMENT(gst_object_ref_sink(created)));
  input_ = lone_pad(GST_PAD_SRC, "ANY");
  output_ = lone_pad(GST_PAD_SINK, wanted);
  gst_pad_set_element_private(output_.get(), this);
  const auto on_frame = +[](GstPad* pad, GstObject* /*parent*/, GstBuffer* frame) {
    const Ref<GstBuffer> owned(frame);
    auto& self = *static_cast<PacketParser*>(gst_pad_get_element_private(pad));
    return guarded(self.parser_.get(), [&] { self.listener_(pad, frame); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
  };
  const auto on_event = +[](GstPad* /*pad*/, GstObject* /*parent*/, GstEvent* event) -> gboolean {
    gst_event_unref(event);
    return TRUE;
  };
  gst_pad_set_chain_function(output_.get(), on_frame);
  gst_pad_set_event_function(output_.get(), on_event);
  gst_pad_link_full(input_.get(), Ref<GstPad>(gst_element_get_static_pad(created, "sink")).get(),
                    GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full(Ref<GstPad>(gst_element_get_static_pad(created, "src")).get(), output_.get(),
                    GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active(output_.get(), TRUE);
  gst_pad_set_active(input_.get(), TRUE);
  gst_element_set_state(created, GST_STATE_PLAYING);
  gst_pad_push_event(input_.get(), gst_event_new_stream_start("ocellus-packets"));
}

PacketParser::~PacketParser() {
  if (!parser_) return;
  gst_element_set_state(parser_.get(), GST_STATE_NULL);
  gst_pad_set_active(input_.get(), FALSE);
  gst_pad_set_active(output_.get(), FALSE);
}

bool PacketParser::takes(GstCaps* caps) const { return media_type_of(caps) == media_type_; }

void PacketParser::push(GstPad* pad, GstBuffer* buffer) {
  if (!parser_) return listener_(pad, buffer);
  follow(pad, GST_EVENT_CAPS, caps_);
  follow(pad, GST_EVENT_SEGMENT, segment_);
  // A parser goes on after a damaged frame, so its result does not matter.
  gst_pad_push(input_.get(), gst_buffer_ref(buffer));
}

void PacketParser::follow(GstPad* pad, GstEventType type, Ref<GstEvent>& sent) {
  Ref<GstEvent> event(gst_pad_get_sticky_event(pad, type, 0));
  if (!event || event == sent) return;
  gst_pad_push_event(input_.get(), gst_event_ref(event.get()));
  sent = std::move(event);
}

void PacketParser::drain() {
  if (parser_) gst_pad_push_event(input_.get(), gst_event_new_eos());
}

}  // namespace ocellus
