#include "pipeline/build/source_pipeline.hpp"

#include "elements/meta/stream.hpp"
#include "elements/support/launch.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/build/video_encoder.hpp"

namespace ocellus::pipeline {
namespace {

/// A still image has no duration, and a video of that one frame would have nothing to play.
GstPadProbeReturn give_duration(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  GstBuffer* buffer = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  if (!GST_BUFFER_DURATION_IS_VALID(buffer) || buffer->duration == 0) buffer->duration = GST_SECOND / 25;
  info->data = buffer;
  return GST_PAD_PROBE_OK;
}

}  // namespace

SourcePipeline::SourcePipeline(const Source& source, std::int64_t first_frame) : source_(source) {
  check(std::ranges::count(source.outputs, "window", &Output::kind) == 0 || g_getenv("DISPLAY") != nullptr ||
            g_getenv("WAYLAND_DISPLAY") != nullptr,
        "a window needs a desktop, but neither DISPLAY nor WAYLAND_DISPLAY is set");
  for (const std::filesystem::path& folder : video_folders(source)) create_directories(folder);

  const std::string line = launch_line(source);
  Log::pipeline().debug("{}: building {}", source.name, line);
  pipeline_ = parse_launch(line);
  name_stream(get(), source.name, source.file_in_folder);
  reader_ = element_named(get(), source_name);
  decoded_ = pad_of(decoded_name, "sink");
  analysed_ = pad_of(analysed_name, "sink");
  attach_results_at(decoded(), first_frame);
  if (source.writes_video())
    gst_pad_add_probe(decoded(), GST_PAD_PROBE_TYPE_BUFFER, give_duration, nullptr, nullptr);
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    if (const Ref<GstElement> filter = element_named(get(), encoder_filter_name(i)))
      fix_caps_at_first_frame(filter.get());
  }
}

SourcePipeline::~SourcePipeline() { gst_element_set_state(get(), GST_STATE_NULL); }

Ref<GstPad> SourcePipeline::pad_of(const std::string& element, const char* pad) const {
  return Ref<GstPad>(gst_element_get_static_pad(element_named(get(), element).get(), pad));
}

PipelineParts SourcePipeline::parts() const {
  const auto list = [&](std::vector<Step> steps, std::optional<std::size_t> branch,
                        std::vector<PipelineParts::Part>& parts) {
    if (branch && source_.outputs[*branch].writer) steps.push_back(*source_.outputs[*branch].writer);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].is_gst()) continue;
      parts.push_back({steps[i].name, steps[i].kind, element_named(get(), step_name(branch, i)).get()});
    }
  };
  PipelineParts parts{
      .source = source_.name, .pipeline = get(), .decoded = decoded(), .analysed = analysed()};
  list(source_.steps, {}, parts.steps);
  for (std::size_t i = 0; i < source_.outputs.size(); ++i) list(source_.outputs[i].steps, i, parts.outputs);
  return parts;
}

const Output* SourcePipeline::output_of(GstMessage* message) const {
  for (std::size_t i = 0; i < source_.outputs.size(); ++i) {
    const Ref<GstElement> last = element_named(get(), step_name(i, source_.outputs[i].steps.size()));
    if (last && gst_object_has_as_ancestor(message->src, GST_OBJECT(last.get()))) return &source_.outputs[i];
  }
  return nullptr;
}

}  // namespace ocellus::pipeline
