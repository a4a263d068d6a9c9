#include "elements/meta/provenance.hpp"

#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr const char* context_type = "ocellus.stream";

std::string context_field(GstElement* element, const char* field) {
  const Ref<GstContext> context(gst_element_get_context(element, context_type));
  const char* const text =
      context ? gst_structure_get_string(gst_context_get_structure(context.get()), field) : nullptr;
  return text != nullptr ? text : "";
}

GstCaps* unix_time_caps() {
  static GstCaps* const caps = [] {
    GstCaps* const created = gst_caps_new_empty_simple("timestamp/x-unix");
    GST_MINI_OBJECT_FLAG_SET(created, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    return created;
  }();
  return caps;
}

}  // namespace

void name_stream(GstElement* bin, const std::string& name, const std::string& file) {
  const Ref<GstContext> context(gst_context_new(context_type, TRUE));
  gst_structure_set(gst_context_writable_structure(context.get()), "name", G_TYPE_STRING, name.c_str(),
                    "file", G_TYPE_STRING, Ref<gchar>(g_utf8_make_valid(file.c_str(), -1)).get(), nullptr);
  gst_element_set_context(bin, context.get());
}

std::string stream_name_of(GstElement* element) { return context_field(element, "name"); }

std::int64_t utc_now() { return g_get_real_time() * 1000; }

void set_capture_time(GstBuffer* buffer, std::int64_t utc) {
  const auto time = static_cast<GstClockTime>(utc);
  if (GstReferenceTimestampMeta* const meta =
          gst_buffer_get_reference_timestamp_meta(buffer, unix_time_caps())) {
    meta->timestamp = time;
  } else {
    gst_buffer_add_reference_timestamp_meta(buffer, unix_time_caps(), time, GST_CLOCK_TIME_NONE);
  }
}

Provenance::Provenance(GstElement* element)
    : element_(element),
      name_(stream_name_of(element)),
      file_(context_field(element, "file")),
      run_(message("{:08x}{:08x}", g_random_int(), g_random_int())) {}

void Provenance::stamp(GstBuffer* buffer, const GstSegment& segment, FrameResults& results) {
  if (results.stream.empty()) results.stream = name_;
  results.file = file_;
  results.run = is_live() ? run_ : "";
  if (const GstReferenceTimestampMeta* meta =
          gst_buffer_get_reference_timestamp_meta(buffer, unix_time_caps())) {
    results.capture_time = static_cast<std::int64_t>(meta->timestamp);
  } else if (is_live()) {
    results.capture_time = estimate_capture_time(buffer, segment);
  }
}

bool Provenance::is_live() {
  if (is_live_) return *is_live_;
  const Ref<GstPad> sink(gst_element_get_static_pad(element_, "sink"));
  const Ref<GstQuery> query(gst_query_new_latency());
  if (!sink || !gst_pad_peer_query(sink.get(), query.get())) return false;
  gboolean live = FALSE;
  gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return is_live_.emplace(live != FALSE);
}

/// A live source stamps each buffer with the running time of its capture, so the buffer's age is known.
std::int64_t Provenance::estimate_capture_time(GstBuffer* buffer, const GstSegment& segment) const {
  // A greater age means that the timestamps are not the clock's.
  constexpr GstClockTime max_age = 60 * GST_SECOND;
  if (segment.format != GST_FORMAT_TIME) return utc_now();
  const GstClockTime now = gst_element_get_current_running_time(element_);
  const GstClockTime then = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  const bool is_known = GST_CLOCK_TIME_IS_VALID(now) && then <= now && now - then < max_age;
  return utc_now() - (is_known ? static_cast<std::int64_t>(now - then) : 0);
}

}  // namespace ocellus
