#include "tests/elements/harness.hpp"

#include <gst/video/video.h>

#include <utility>

#include "elements/base/plugin_loader.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::test {
namespace {

/// Only a hang takes this long.
constexpr GstClockTime hang_timeout = 300 * GST_SECOND;

class Gstreamer : public testing::Environment {
  void SetUp() override {
    start_gstreamer();
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  }
};

[[maybe_unused]] const auto* const gstreamer = testing::AddGlobalTestEnvironment(new Gstreamer);

GstElement* parsed(GstElement* element, GError* error) {
  const Ref<GError> owned(error);
  if (owned) fail("{}", owned->message);
  return GST_ELEMENT(gst_object_ref_sink(element));
}

GstElement* parse_pipeline(const std::string& launch) {
  GError* error = nullptr;
  GstElement* const pipeline = gst_parse_launch(launch.c_str(), &error);
  return parsed(pipeline, error);
}

/// Returns a borrowed pointer to the bin's element of that name.
GstElement* child(GstElement* bin, const std::string& name) {
  GstElement* const element = gst_bin_get_by_name(GST_BIN(bin), name.c_str());
  check(element != nullptr, "no element is called {}", name);
  gst_object_unref(element);
  return element;
}

FrameResults results_on(GstBuffer* buffer) {
  const FrameResults* const results = find_results(buffer);
  return results != nullptr ? *results : FrameResults();
}

}  // namespace

std::string video_caps(int width, int height, const std::string& format) {
  return message("video/x-raw,format={},width={},height={},framerate=25/1", format, width, height);
}

Buffer make_frame(const std::string& caps, std::int64_t index, std::uint8_t fill) {
  GstVideoInfo info;
  check(gst_video_info_from_caps(&info, Ref<GstCaps>(gst_caps_from_string(caps.c_str())).get()) != FALSE,
        "not video: {}", caps);
  Buffer buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  gst_buffer_memset(buffer.get(), 0, fill, info.size);
  buffer->pts = static_cast<GstClockTime>(index * frame_duration);
  buffer->duration = frame_duration;
  return buffer;
}

Buffer with_results(Buffer buffer, FrameResults results) {
  edit_results(buffer.get()) = std::move(results);
  return buffer;
}

std::vector<std::uint8_t> bytes_of(GstBuffer* buffer) {
  std::vector<std::uint8_t> bytes(gst_buffer_get_size(buffer));
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

void BusLog::note(GstMessage* message) {
  const Ref<GstMessage> owned(message);
  GError* error = nullptr;
  if (message->type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, nullptr);
  if (message->type == GST_MESSAGE_WARNING) gst_message_parse_warning(message, &error, nullptr);
  if (const Ref<GError> problem{error}) {
    (message->type == GST_MESSAGE_ERROR ? errors_ : warnings_) += std::string(problem->message) + "\n";
  }
  ended_ |= message->type == GST_MESSAGE_EOS;
}

void BusLog::collect() {
  while (GstMessage* const message = gst_bus_pop(bus_.get())) note(message);
}

const std::string& BusLog::errors() {
  collect();
  return errors_;
}

const std::string& BusLog::warnings() {
  collect();
  return warnings_;
}

bool BusLog::wait_for_end() {
  while (!ended_ && errors_.empty()) {
    GstMessage* const message = gst_bus_timed_pop(bus_.get(), hang_timeout);
    check(message != nullptr, "the pipeline hangs");
    note(message);
  }
  return std::exchange(ended_, false);
}

Harness::Harness(const std::string& launch, const std::string& caps, bool live) {
  GError* error = nullptr;
  GstElement* const made = gst_parse_bin_from_description(launch.c_str(), TRUE, &error);
  const Ref<GstElement> bin(parsed(made, error));
  gst_element_set_bus(bin.get(), log_.bus());
  // GstHarness aborts if an element does not start.
  if (gst_element_set_state(bin.get(), GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE) {
    const std::string problem = errors();
    gst_element_set_state(bin.get(), GST_STATE_NULL);
    fail("{}", problem);
  }
  harness_ = gst_harness_new_with_element(bin.get(), "sink", "src");
  gst_harness_set_live(harness_, static_cast<gboolean>(live));
  if (!caps.empty()) set_caps(caps);
}

Harness::~Harness() { gst_harness_teardown(harness_); }

GstElement* Harness::element(const std::string& name) const { return child(harness_->element, name); }

void Harness::set_caps(const std::string& caps) {
  if (std::exchange(caps_, caps).empty()) return gst_harness_set_src_caps_str(harness_, caps.c_str());
  push(gst_event_new_caps(Ref<GstCaps>(gst_caps_from_string(caps.c_str())).get()));
}

GstFlowReturn Harness::push(Buffer buffer) { return gst_harness_push(harness_, buffer.release()); }
bool Harness::push(GstEvent* event) { return gst_harness_push_event(harness_, event) != FALSE; }

Buffer Harness::pull() {
  const gint64 deadline = g_get_monotonic_time() + static_cast<gint64>(GST_TIME_AS_USECONDS(hang_timeout));
  while (gst_harness_buffers_in_queue(harness_) == 0) {
    check(errors().empty() && g_get_monotonic_time() < deadline, "no buffer came out: {}", errors());
    g_usleep(200);
  }
  return Buffer(gst_harness_pull(harness_));
}

FrameResults Harness::process(Buffer buffer) {
  push(std::move(buffer));
  return results_on(pull().get());
}

void Harness::flush() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  push(gst_event_new_flush_start());
  push(gst_event_new_flush_stop(TRUE));
  push(gst_event_new_segment(&segment));
}

std::vector<FrameResults> Harness::finish() {
  push(gst_event_new_eos());
  while (errors().empty()) {
    const Ref<GstEvent> event(gst_harness_try_pull_event(harness_));
    if (event && GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS) break;
    if (!event) g_usleep(200);
  }
  std::vector<FrameResults> results;
  while (const Buffer buffer{gst_harness_try_pull(harness_)}) results.push_back(results_on(buffer.get()));
  return results;
}

Pipeline::Pipeline(const std::string& launch)
    : pipeline_(parse_pipeline(launch)), log_(gst_element_get_bus(pipeline_.get())) {}

Pipeline::~Pipeline() { gst_element_set_state(get(), GST_STATE_NULL); }

GstElement* Pipeline::element(const std::string& name) const { return child(get(), name); }

void Pipeline::watch(const std::string& name, std::function<void(GstBuffer*)> callback) const {
  using Callback = decltype(callback);
  const Ref<GstPad> pad(gst_element_get_static_pad(element(name), "sink"));
  const auto probe = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    (*static_cast<Callback*>(data))(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, probe, new Callback(std::move(callback)),
                    [](gpointer data) { delete static_cast<Callback*>(data); });
}

void Pipeline::collect(const std::string& name, std::vector<FrameResults>& results) const {
  watch(name, [&results](GstBuffer* buffer) { results.push_back(results_on(buffer)); });
}

std::string Pipeline::run() {
  gst_element_set_state(get(), GST_STATE_PLAYING);
  log_.wait_for_end();
  std::string errors = log_.errors();
  gst_element_set_state(get(), GST_STATE_NULL);
  return errors;
}

std::vector<FrameResults> results_of(const std::string& launch) {
  std::vector<FrameResults> results;
  Pipeline pipeline(launch + " ! fakesink name=end");
  pipeline.collect("end", results);
  const std::string errors = pipeline.run();
  check(errors.empty(), "{}", errors);
  return results;
}

std::string errors_of(const std::string& elements) {
  return Pipeline("videotestsrc num-buffers=3 ! " + elements + " ! fakesink").run();
}

}  // namespace ocellus::test
