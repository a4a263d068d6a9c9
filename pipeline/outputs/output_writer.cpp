#include "pipeline/outputs/output_writer.hpp"

#include <utility>

#include "elements/support/launch/launch.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/build/chains.hpp"
#include "pipeline/build/video_encoder.hpp"

namespace ocellus::pipeline {

OutputWriter::OutputWriter(const OutputContext& context, std::size_t number, bool is_live) {
  const Source& source = context.source;
  const Output& output = source.outputs[number];
  if (output.is_video()) {
    video_.emplace(output,
                   is_live || context.is_restart || source.keeps_earlier_results || source.file().empty());
  }
  const Chain chain = output_chain(source, number, video_ ? video_->output() : output, is_live);
  Log::pipeline().debug("{}: building {}", source.name, launch_text(chain));
  const std::string writer = step_name(number, output.steps.size());
  GstElement* const bin =
      pipeline_.emplace(source, chain, writer, video_ ? video_->output().path : "", is_live).bin();
  if (video_) video_->use_hidden_names(element_named(bin, writer).get());
  skips_ = SkipCounter(step_parts(bin, output.steps, number));
  if (const Ref<GstElement> filter = element_named(bin, encoder_filter_name(number)))
    fix_caps_at_first_frame(filter.get());
  if (const Ref<GstElement> tapped = element_named(bin, context.tapped_element))
    context.tap->attach(Ref<GstPad>(gst_element_get_static_pad(tapped.get(), "src")).get());
}

OutputWriter::~OutputWriter() {
  if (!video_) return;
  // Stop the muxer first, so that it opens no segment after the last one that is noted.
  gst_element_set_state(pipeline_->bin(), GST_STATE_NULL);
  take_posted();
  pipeline_.reset();
  video_->close(false);
}

void OutputWriter::write(GstSample* sample) {
  if (!std::exchange(has_started_, true)) pipeline_->start();
  pipeline_->push(sample);
  if (video_) video_->note_frame();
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
