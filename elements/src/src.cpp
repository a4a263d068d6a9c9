// ocellussrc: decodes a source to raw video or audio, and reconnects when it fails. It is a GstBaseSrc around
// a SourceRunner.
//
//   gst-launch-1.0 ocellussrc uri=rtsp://camera/stream ! videoconvert ! autovideosink
#include <gst/base/gstbasesrc.h>
#include <gst/video/video.h>

#include "elements/base/contract.hpp"
#include "elements/base/instance.hpp"
#include "elements/base/source_kind.hpp"
#include "elements/meta/camera_events.hpp"
#include "elements/src/probe.hpp"
#include "elements/src/record_stream.hpp"
#include "elements/src/source_runner.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/passwords.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The latency reported for a live source, so that a syncing sink tolerates frames that arrive unevenly.
constexpr GstClockTime jitter_latency = 100 * GST_MSECOND;

class Src : public Element {
 public:
  static constexpr ElementInfo info{
      "src", "Ocellus source",
      "Decodes a source to upright video or to audio, and reconnects when it fails or freezes", Media::any};
  using Settings = SourceSettings;
  static GType base_type();

  static void properties(PropertyTable<Settings>& table) { Settings::properties(table); }

  static Settings prepare(Settings settings) {
    settings.validate();
    return settings;
  }

  static std::optional<Answer> probe(const Settings& settings, const std::stop_token& stop) {
    return probe_source(settings, stop);
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    // The user's own elements may attach results of any kind.
    if (!settings.launch.empty()) contract.gives.open();
    SourceKind kind{SourceKind::scheme_of(settings.uri), settings.reconnect, settings.is_audio()};
    if (!settings.record_uri.empty()) kind.record_scheme = SourceKind::scheme_of(settings.record_uri);
    PropertyTable<Settings> table;
    properties(table);
    for (const Property& property : table.rows) {
      const std::string reason = kind.why_it_ignores(property.name);
      contract.ignores_if(!reason.empty(), property.name, reason);
    }
  }

  Src(const Settings& settings, GstElement* element)
      : settings_(settings),
        is_audio_(settings.is_audio()),
        uri_(without_passwords(settings.uri)),
        dates_(settings.start()),
        packets_(PacketFeed::of(element)),
        runner_(settings, element) {
    if (settings.record_uri.empty() && !settings.launch.empty())
      packets_->set_problem({"`launch` gives raw frames, so there is no compressed video to copy"});
    if (settings.record_uri.empty() && settings.sequence > 0)
      packets_->set_problem({"a sequence of pictures has no compressed video to copy"});
    open_record_stream(element);
  }

  const SourceRunner& runner() const { return runner_; }
  const std::string& uri() const { return uri_; }

  void set_flushing(bool flushing) {
    runner_.channel().set_flushing(flushing);
    if (record_stream_) record_stream_->set_flushing(flushing);
  }

  GstFlowReturn create(GstBaseSrc* self, GstBuffer** result) {
    DecodedFrame frame = runner_.channel().pop();
    for (; frame.change; frame = runner_.channel().pop())
      gst_pad_push_event(GST_BASE_SRC_PAD(self),
                         new_camera_event(GST_ELEMENT(self), *frame.change).release());
    open_record_stream(GST_ELEMENT(self));
    if (record_stream_) record_stream_->read_past(frame.buffer ? frame.buffer->pts : GST_CLOCK_TIME_NONE);
    if (!frame.buffer) return runner_.channel().is_flushing() ? GST_FLOW_FLUSHING : GST_FLOW_EOS;
    if (!caps_ || !gst_caps_is_equal(caps_.get(), frame.caps.get())) {
      if (!set_caps(self, std::move(frame.caps))) {
        return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(self)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
      }
    }
    if (!is_audio_ && !downstream_accepts_padding_ && is_padded(frame.buffer.get()))
      frame.buffer = without_padding(frame.buffer.get());
    if (frame.captured) {
      timeline_.stamp(frame.buffer.get(), *frame.captured, GST_ELEMENT(self));
    } else {
      dates_.stamp(frame.buffer.get());
    }
    *result = frame.buffer.release();
    return GST_FLOW_OK;
  }

 private:
  /// `record-uri` is opened only once something copies it.
  void open_record_stream(GstElement* element) {
    if (record_stream_ || settings_.record_uri.empty() || !packets_->has_subscribers()) return;
    auto opened = std::make_unique<RecordStream>(settings_, element);
    GST_OBJECT_LOCK(element);
    opened->set_flushing(runner_.channel().is_flushing());
    record_stream_ = std::move(opened);
    GST_OBJECT_UNLOCK(element);
  }

  bool set_caps(GstBaseSrc* self, Ref<GstCaps> caps) {
    if (!is_audio_ && !gst_video_info_from_caps(&layout_, caps.get())) return false;
    if (!gst_base_src_set_caps(self, caps.get())) return false;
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
    gst_buffer_copy_into(copy.get(), padded, GST_BUFFER_COPY_METADATA, 0, static_cast<gsize>(-1));
    if (GstVideoMeta* const padding = gst_buffer_get_video_meta(copy.get()))
      gst_buffer_remove_meta(copy.get(), &padding->meta);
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

  const Settings settings_;
  const bool is_audio_;
  const std::string uri_;
  RecordingDates dates_;
  const std::shared_ptr<PacketFeed> packets_;
  SourceRunner runner_;
  std::unique_ptr<RecordStream> record_stream_;
  LiveTimeline timeline_;
  Ref<GstCaps> caps_;
  GstVideoInfo layout_{};
  bool downstream_accepts_padding_ = false;
};

/// The GObject instance struct.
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
  return static_cast<gboolean>(guarded(GST_ELEMENT(self), [&] {
    replace_running(self, Instance::of(self).start());
    gst_base_src_set_live(self, static_cast<gboolean>(running(self)->runner().channel().status().is_live));
  }));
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
  FrameChannel::Status status;
  with_running(self, [&](const Src& source) { status = source.runner().channel().status(); });
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    gst_query_set_latency(query, static_cast<gboolean>(status.is_live), status.is_live ? jitter_latency : 0,
                          GST_CLOCK_TIME_NONE);
    return TRUE;
  }
  if (GST_QUERY_TYPE(query) == GST_QUERY_URI) {
    std::string uri;
    with_running(self, [&](const Src& source) { uri = source.uri(); });
    if (!uri.empty()) gst_query_set_uri(query, uri.c_str());
    return static_cast<gboolean>(!uri.empty());
  }
  if (GST_QUERY_TYPE(query) != GST_QUERY_DURATION) return parent_class()->query(self, query);
  GstFormat format = GST_FORMAT_UNDEFINED;
  gst_query_parse_duration(query, &format, nullptr);
  gst_query_set_duration(query, format, format == GST_FORMAT_TIME ? status.duration : -1);
  return TRUE;
}

void get_stats(GObject* self, guint /*id*/, GValue* value, GParamSpec* /*spec*/) {
  FrameChannel::Status status;
  guint64 abandoned = 0;
  with_running(GST_BASE_SRC(self), [&](const Src& source) {
    status = source.runner().channel().status();
    abandoned = source.runner().abandoned();
  });
  g_value_take_boxed(
      value, gst_structure_new("stats", "dropped", G_TYPE_UINT64, guint64{status.dropped},  //
                               "undecodable", G_TYPE_UINT64, guint64{status.undecodable},   //
                               "abandoned", G_TYPE_UINT64, abandoned,                       //
                               "live", G_TYPE_BOOLEAN, static_cast<gboolean>(status.is_live), nullptr));
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  if (transition != GST_STATE_CHANGE_READY_TO_PAUSED)
    return GST_ELEMENT_CLASS(parent_class())->change_state(element, transition);
  GstBaseSrc* const self = GST_BASE_SRC(element);
  gst_base_src_set_format(self, GST_FORMAT_TIME);
  const GstStateChangeReturn result = GST_ELEMENT_CLASS(parent_class())->change_state(element, transition);
  // GstBaseSrc chooses between SUCCESS and NO_PREROLL before start() has found out whether the source is
  // live.
  if (result == GST_STATE_CHANGE_FAILURE) return result;
  return gst_base_src_is_live(self) ? GST_STATE_CHANGE_NO_PREROLL : GST_STATE_CHANGE_SUCCESS;
}

void initialize_class(gpointer object_class, gpointer /*data*/) {
  GST_ELEMENT_CLASS(object_class)->change_state = change_state;
  G_OBJECT_CLASS(object_class)->get_property = get_stats;
  g_object_class_install_property(
      G_OBJECT_CLASS(object_class), 1,
      g_param_spec_boxed(
          "stats", "stats",
          "Since the element started: frames dropped because downstream was too slow, frames that "
          "were undecodable, and "
          "connections abandoned because they did not close; and whether the source is live",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE));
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
