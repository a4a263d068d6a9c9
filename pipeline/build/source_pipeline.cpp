#include "pipeline/build/source_pipeline.hpp"

#include "elements/meta/stream.hpp"
#include "elements/support/launch/launch.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/build/chains.hpp"
#include "pipeline/build/skip_counter.hpp"

namespace ocellus::pipeline {

SourcePipeline::SourcePipeline(const Source& source, std::int64_t first_frame)
    : pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))) {
  Chain chain = analysis_chain(source);
  chain.push_back(analysis_sink(source));
  Log::pipeline().debug("{}: building {}", source.name, launch_text(chain));
  reader_ = build_steps(get(), chain);
  name_stream(get(), source.name, source.file_in_folder);

  const auto sink_pad = [&](const char* element) {
    return Ref<GstPad>(gst_element_get_static_pad(element_named(get(), element).get(), "sink"));
  };
  // The pipeline keeps these pads alive.
  parts_ = {.source = source.name,
            .pipeline = get(),
            .decoded = sink_pad(decoded_name).get(),
            .analysed = sink_pad(analysed_name).get(),
            .steps = step_parts(get(), source.steps, {})};
  attach_results_at(parts_.decoded, first_frame);
}

SourcePipeline::~SourcePipeline() { gst_element_set_state(get(), GST_STATE_NULL); }

}  // namespace ocellus::pipeline
