#include "pipeline/outputs/resumed_backlogs.hpp"

#include "elements/meta/provenance.hpp"
#include "pipeline/build/chains.hpp"

namespace ocellus::pipeline {

ResumedBacklogs::ResumedBacklogs(const Source& source) {
  // A file needs no such copies: its first frame comes at once, and builds the outputs.
  if (!source.file().empty()) return;
  for (const Output& output : source.outputs) {
    for (const Step& step : output.steps) resume(step, source.name);
    if (output.writer) resume(*output.writer, source.name);
  }
}

ResumedBacklogs::~ResumedBacklogs() {
  for (const Ref<GstElement>& bin : bins_) gst_element_set_state(bin.get(), GST_STATE_NULL);
}

void ResumedBacklogs::resume(const Step& step, const std::string& stream) {
  if (step.kind != "publish" || !step.properties.contains("state")) return;
  GstElement* const bin = bins_.emplace_back(GST_ELEMENT(gst_object_ref_sink(gst_bin_new(nullptr)))).get();
  build_chain(bin, {step_element(step)});
  name_stream(bin, stream);
  // If the copy does not start, neither will the output, which reports the cause.
  gst_element_set_state(bin, GST_STATE_PAUSED);
}

}  // namespace ocellus::pipeline
