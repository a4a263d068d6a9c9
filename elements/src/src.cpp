// ocellussrc: decodes a URI to raw video, and reconnects when it fails. It is a GstBaseSrc around a Feed.
//
//   gst-launch-1.0 ocellussrc uri=rtsp://camera/stream ! videoconvert ! autovideosink
#include <gst/base/gstbasesrc.h>
#include <gst/video/video.h>

#include "elements/base/instance.hpp"
#include "elements/src/feed.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/passwords.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The latency reported for a live source, so that a syncing sink tolerates frames that arrive unevenly.
constexpr GstClockTime jitter_latency = 100 * GST_MSECOND;

class Src : public Feed {
 public:
  static constexpr ElementInfo info{"src", "Ocellus source",
                                    "Decodes a URI to raw video, and reconnects when it fails or freezes",
                                    Media::video};
  static GType base_type();

  static void properties(PropertyTable<Settings>& table) {
    table.add("uri", &Settings::uri, "Any URI that GStreamer reads, such as rtsp://... or v4l2:///dev/video0")
        .require();
    table.include<Reconnection>();
    table.add("transport", &Settings::transport, "The transport protocol for RTSP").one_of({"tcp", "udp"});
    table.add("latency", &Settings::latency, "Milliseconds that RTSP waits for late packets");
  }

  static Settings prepare(Settings settings) {
    check(gst_uri_is_valid(settings.uri.c_str()), "expected a URI, found '{}'",
          without_passwords(settings.uri));
    const Ref<gchar> protocol(gst_uri_get_protocol(settings.uri.c_str()));
    check(gst_uri_protocol_is_supported(GST_URI_SRC, protocol.get()), "no GStreamer element here reads {}://",
          protocol.get());
    return settings;
  }

  using Feed::Feed;

  GstFlowReturn create(GstBaseSrc* self, GstBuffer** result) {
    Decoded frame = next();
    if (!frame.buffer) return is_flushing() ? GST_FLOW_FLUSHING : GST_FLOW_EOS;
    if (!caps_ || !gst_caps_is_equal(caps_.get(), frame.caps.get())) {
      if (!set_caps(self, std::move(frame.caps))) {
        return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(self)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
      }
    }
    if (!downstream_accepts_padding_ && is_padded(frame.buffer.get()))
      frame.buffer = without_padding(frame.buffer.get());
    GstBuffer* const buffer = gst_buffer_make_writable(frame.buffer.release());
    buffer->pts = frame.time;
    buffer->dts = GST_CLOCK_TIME_NONE;
    if (frame.is_first) GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    *result = buffer;
    return GST_FLOW_OK;
  }

 private:
  bool set_caps(GstBaseSrc* self, Ref<GstCaps> caps) {
    if (!gst_video_info_from_caps(&layout_, caps.get()) || !gst_base_src_set_caps(self, caps.get()))
      return false;
    const Ref<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
    downstream_accepts_padding_ =
        gst_pad_peer_query(GST_BASE_SRC_PAD(self), query.get()) &&
        gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr);
    caps_ = std::move(caps);
    return true;
  }

  bool is_padded(GstBuffer* buffer) const {
    const GstVideoMeta* const meta = gst_buffer_get_video_meta(buffer);
    return meta != nullptr && !(std::equal(meta->stride, meta->stride + meta->n_planes, layout_.stride) &&
                                std::equal(meta->offset, meta->offset + meta->n_planes, layout_.offset));
  }

  Ref<GstBuffer> without_padding(GstBuffer* padded) const {
    Ref<GstBuffer> copy(gst_buffer_new_allocate(nullptr, layout_.size, nullptr));
    copy->duration = padded->duration;
    GstVideoFrame from;
    GstVideoFrame to;
    check(gst_video_frame_map(&from, &layout_, padded, GST_MAP_READ),
          "a frame is in memory that the CPU cannot reach");
    if (gst_video_frame_map(&to, &layout_, copy.get(), GST_MAP_WRITE)) {
      gst_video_frame_copy(&to, &from);
      gst_video_frame_unmap(&to);
    }
    gst_video_frame_unmap(&from);
    return copy;
  }

  Ref<GstCaps> caps_;
  GstVideoInfo layout_{};
  bool downstream_accepts_padding_ = false;
};

struct SrcBase {
  GstBaseSrc parent;
  /// Null below PAUSED. Threads other than the streaming one use it under the object's lock.
  Src* running;
};

Src*& running(gpointer self) { return static_cast<SrcBase*>(self)->running; }
GstBaseSrcClass* parent_class() { return GST_BASE_SRC_CLASS(g_type_class_peek_static(GST_TYPE_BASE_SRC)); }

/// Calls `use` on the running source under the object lock. Returns false if there is none.
template <class Use>
bool with_running(GstBaseSrc* self, const Use& use) {
  GST_OBJECT_LOCK(self);
  Src* const source = running(self);
  if (source != nullptr) use(*source);
  GST_OBJECT_UNLOCK(self);
  return source != nullptr;
}

/// Returns the previous source, so that it is destroyed outside the lock.
std::unique_ptr<Element> replace_running(GstBaseSrc* self, std::unique_ptr<Element> source) {
  GST_OBJECT_LOCK(self);
  std::unique_ptr<Element> before(running(self));
  running(self) = static_cast<Src*>(source.release());
  GST_OBJECT_UNLOCK(self);
  return before;
}

gboolean start(GstBaseSrc* self) {
  return static_cast<gboolean>(
      guarded(GST_ELEMENT(self), [&] { replace_running(self, Instance::of(self).start()); }));
}

gboolean stop(GstBaseSrc* self) {
  Instance::of(self).stop();
  replace_running(self, nullptr);
  return TRUE;
}

template <bool flushing>
gboolean set_flushing(GstBaseSrc* self) {
  with_running(self, [](Src& source) { source.set_flushing(flushing); });
  return TRUE;
}

GstFlowReturn create(GstBaseSrc* self, guint64 /*offset*/, guint /*size*/, GstBuffer** buffer) {
  GstFlowReturn flow = GST_FLOW_ERROR;
  guarded(GST_ELEMENT(self), [&] { flow = running(self)->create(self, buffer); });
  return flow;
}

gboolean query(GstBaseSrc* self, GstQuery* query) {
  bool is_recording = false;
  std::int64_t duration = -1;
  with_running(self, [&](const Src& source) {
    is_recording = source.is_recording();
    duration = source.duration();
  });
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    gst_query_set_latency(query, static_cast<gboolean>(!is_recording), is_recording ? 0 : jitter_latency,
                          GST_CLOCK_TIME_NONE);
    return TRUE;
  }
  if (GST_QUERY_TYPE(query) != GST_QUERY_DURATION) return parent_class()->query(self, query);
  GstFormat format = GST_FORMAT_UNDEFINED;
  gst_query_parse_duration(query, &format, nullptr);
  gst_query_set_duration(query, format, format == GST_FORMAT_TIME ? duration : -1);
  return TRUE;
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    const Instance& instance = Instance::of(element);
    const std::string uri = value_text(instance.get(*instance.type().property("uri")));
    gst_base_src_set_live(GST_BASE_SRC(element), static_cast<gboolean>(!is_file_uri(uri)));
    gst_base_src_set_format(GST_BASE_SRC(element), GST_FORMAT_TIME);
  }
  return GST_ELEMENT_CLASS(parent_class())->change_state(element, transition);
}

void initialize_class(gpointer object_class, gpointer /*data*/) {
  GST_ELEMENT_CLASS(object_class)->change_state = change_state;
  auto* const base = GST_BASE_SRC_CLASS(object_class);
  base->start = start;
  base->stop = stop;
  base->unlock = set_flushing<true>;
  base->unlock_stop = set_flushing<false>;
  base->create = create;
  base->query = query;
  // Skip negotiation: create() sets the caps from each decoded frame.
  base->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };
}

GType Src::base_type() {
  static const GType type =
      g_type_register_static_simple(GST_TYPE_BASE_SRC, "OcellusSrcBase", sizeof(GstBaseSrcClass),
                                    initialize_class, sizeof(SrcBase), nullptr, G_TYPE_FLAG_ABSTRACT);
  return type;
}

}  // namespace

ElementClass src_element() { return describe_element<Src>(); }

}  // namespace ocellus
