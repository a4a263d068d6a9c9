#include "pipeline/outputs/output_writer.hpp"

#include <algorithm>
#include <utility>

#include "elements/base/step_state.hpp"
#include "elements/support/launch/launch.hpp"
#include "elements/support/logging.hpp"
#include "ocellus/meta.hpp"
#include "pipeline/build/chains.hpp"
#include "pipeline/build/video_encoder.hpp"

namespace ocellus::pipeline {
namespace {

void count_frames(GstElement* element, std::atomic<std::int64_t>& count) {
  const auto add_one = [](GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer total) {
    ++*static_cast<std::atomic<std::int64_t>*>(total);
    return GST_PAD_PROBE_OK;
  };
  const Ref<GstPad> pad(gst_element_get_static_pad(element, "sink"));
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, add_one, &count, nullptr);
}

/// splitmuxsink never posts EOS if it has had no frame, as when a step drops them all. This posts it instead.
void end_if_empty(GstElement* filter, std::atomic<std::int64_t>& count) {
  const auto on_event = [](GstPad* pad, GstPadProbeInfo* info, gpointer total) {
    const bool is_end = GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS;
    if (!is_end || *static_cast<std::atomic<std::int64_t>*>(total) > 0) return GST_PAD_PROBE_OK;
    GstElement* const bin = GST_ELEMENT_PARENT(GST_PAD_PARENT(pad));
    gst_element_post_message(bin, gst_message_new_eos(GST_OBJECT(bin)));
    return GST_PAD_PROBE_OK;
  };
  const Ref<GstPad> pad(gst_element_get_static_pad(filter, "sink"));
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, &count, nullptr);
}

}  // namespace

OutputWriter::OutputWriter(const OutputContext& context, std::size_t number, bool is_live) {
  const Source& source = context.source;
  const Output& output = source.outputs[number];
  if (output.is_video()) {
    video_.emplace(output,
                   is_live || context.is_restart || source.keeps_earlier_results || source.file().empty(),
                   is_live);
  }
  const Chain chain = output_chain(source, number, video_ ? video_->output() : output, is_live);
  Log::pipeline().debug("{}: building {}", source.name, launch_text(chain));
  const std::string writer = step_name(number, output.steps.size());
  GstElement* const bin =
      pipeline_.emplace(source, chain, writer, video_ ? video_->output().path : "", is_live).bin();
  give_replacement_flag(bin, context.is_replaced);
  // A gst-launch line needs async-handling, to start beside other sinks. But with it, splitmuxsink returns
  // ASYNC without telling its bin, which repeats its state change in ever more threads until the first GOP is
  // there.
  if (output.segment > 0) g_object_set(element_named(bin, writer).get(), "async-handling", FALSE, nullptr);
  if (video_) video_->use_hidden_names(element_named(bin, writer).get());
  skips_ = SkipCounter(step_parts(bin, output.steps, number));
  if (const Ref<GstElement> filter = element_named(bin, encoder_filter_name(number))) {
    fix_caps_at_first_frame(filter.get());
    count_frames(filter.get(), frames_encoded_);
    if (output.segment > 0) end_if_empty(filter.get(), frames_encoded_);
  }
  if (const Ref<GstElement> tapped = element_named(bin, context.tapped_element))
    context.tap->attach(Ref<GstPad>(gst_element_get_static_pad(tapped.get(), "src")).get());
}

OutputWriter::~OutputWriter() { abandon(); }

std::int64_t OutputWriter::abandon() {
  if (!video_) return 0;
  // Stop the muxer first, so that it opens no segment after the last one that is noted.
  gst_element_set_state(pipeline_->bin(), GST_STATE_NULL);
  take_posted();
  pipeline_.reset();
  video_->close(false);
  const std::int64_t kept = std::exchange(video_, std::nullopt)->frames_on_disk().value_or(frames_taken_);
  return std::max<std::int64_t>(frames_taken_ - kept, 0);
}

void OutputWriter::write(GstSample* sample) {
  if (!std::exchange(has_started_, true)) pipeline_->start();
  // Counts change only with an event. Any that an output shows must outlast a kill.
  const FrameResults* const results = find_results(gst_sample_get_buffer(sample));
  if (results != nullptr && !results->events.empty()) StepState::wait_for_saves();
  pipeline_->push(sample);
  if (video_) video_->note_frame();
  frames_taken_ = frames_encoded_;
}

void OutputWriter::write_event(GstEvent* event) {
  if (!std::exchange(has_started_, true)) pipeline_->start();
  pipeline_->push_event(event);
}

void OutputWriter::complete_file() {
  if (video_) std::exchange(video_, std::nullopt)->close(true);
}

OutputPipeline::Posted OutputWriter::take_posted() {
  OutputPipeline::Posted posted = pipeline_->take_posted();
  if (!video_) return posted;
  for (std::filesystem::path& segment : posted.segments) segment = video_->note_open_segment(segment);
  return posted;
}

}  // namespace ocellus::pipeline
