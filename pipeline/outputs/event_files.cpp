#include "pipeline/outputs/event_files.hpp"

#include "elements/support/errors.hpp"
#include "models/results/events.hpp"
#include "ocellus/meta.hpp"
#include "pipeline/config/file_series.hpp"
#include "pipeline/config/outputs.hpp"

namespace ocellus::pipeline {
namespace {

struct EventFileNamer {
  std::string Event::* field;
  FilePattern pattern;
  std::vector<std::string> events;
  std::optional<bool> keep_existing;

  void name(FrameResults& results) const {
    for (Event& event : results.events) {
      if ((event.*field).empty() && is_selected(event, events))
        event.*field = event_file_path(pattern, results, event, keep_existing);
    }
  }
};
using EventFileNamers = std::vector<EventFileNamer>;

GstPadProbeReturn name_files_of_buffer(GstPad* pad, GstPadProbeInfo* info, gpointer namers) {
  const FrameResults* const found = find_results(GST_PAD_PROBE_INFO_BUFFER(info));
  if (found == nullptr || found->events.empty()) return GST_PAD_PROBE_OK;
  info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  guarded(GST_PAD_PARENT(pad), [&] {
    FrameResults& results = edit_results(GST_PAD_PROBE_INFO_BUFFER(info));
    for (const EventFileNamer& namer : *static_cast<EventFileNamers*>(namers)) namer.name(results);
  });
  return GST_PAD_PROBE_OK;
}

}  // namespace

void name_event_files(GstPad* analysed, const Source& source) {
  EventFileNamers namers;
  for (const Output& output : source.outputs) {
    const auto field = output_kind(output.kind).event_file;
    if (field == nullptr) continue;
    const PropertyValues& values = output.writer->properties;
    const auto keeps = values.find("keep-existing");
    namers.push_back({field, FileSeries(*output.writer).pattern, output.events,
                      keeps != values.end() ? std::optional(std::get<bool>(keeps->second)) : std::nullopt});
  }
  if (namers.empty()) return;
  gst_pad_add_probe(analysed, GST_PAD_PROBE_TYPE_BUFFER, name_files_of_buffer,
                    new EventFileNamers(std::move(namers)),
                    [](gpointer owned) { delete static_cast<EventFileNamers*>(owned); });
}

}  // namespace ocellus::pipeline
