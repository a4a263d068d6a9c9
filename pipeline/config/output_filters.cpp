#include "pipeline/config/output_filters.hpp"

#include <algorithm>

#include "elements/meta/camera_events.hpp"
#include "models/results/events.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::vector<std::string> read_names(const Yaml& value, const std::string& key, const Reader& reader) {
  const Property& property = *std::ranges::find(output_filter_keys(), key, &Property::name);
  const std::string text = value_text(read_value(value, property, reader));
  return with_context([&] { return value.where(); }, [&] { return detail::parse_list(text, key); });
}

void read_event_filter(const Yaml& value, const OutputKind& kind, Output& output, const Reader& reader) {
  output.events = read_names(value, "events", reader);
  const auto frameless = std::ranges::find_if(output.events, is_camera_event_type);
  if (frameless != output.events.end() && !kind.writes_results())
    value.fail(message("events: '{}' comes with no frame, so {} has no use for it", *frameless, kind.name));
  if (output.events.empty() || std::ranges::count(kind.keys, "events", &Property::name) > 0) return;
  output.steps.push_back({.kind = "select",
                          .name = kind.name,
                          .properties = {{"events", detail::list_text(output.events)}},
                          .where = output.where,
                          .positions = {{"events", value.where()}}});
}

}  // namespace

const std::vector<Property>& output_filter_keys() {
  static const std::vector<Property> keys = [] {
    PropertyTable<Output> table;
    table.add("events", &Output::events,
              "Take only events with one of these types or labels, and only frames that have one");
    table.add("sources", &Output::sources, "Take only these sources; by default all");
    return table.rows;
  }();
  return keys;
}

void read_output_filters(const Yaml& value, const OutputKind& kind, Output& output, Reader& reader) {
  if (!value.is_map()) return;
  if (const Yaml* events = value.find("events"))
    reader.attempt([&] { read_event_filter(*events, kind, output, reader); });
  const Yaml* const sources = value.find("sources");
  if (sources == nullptr) return;
  reader.attempt([&] {
    output.sources = read_names(*sources, "sources", reader);
    output.sources_where = sources->where();
    if (output.sources.empty()) sources->fail("sources: expected the name of at least one source");
  });
}

void check_source_filters(const std::vector<Output>& outputs, const std::vector<std::string>& names,
                          Reader& reader) {
  for (const Output& output : outputs) {
    for (const std::string& name : output.sources) {
      if (std::ranges::count(names, name) > 0) continue;
      reader.add_error(message("{}: sources: there is no source '{}': {}", output.sources_where, name,
                               suggestion(name, names)));
    }
  }
}

void apply_source_filters(Source& source) {
  std::erase_if(source.outputs, [&](const Output& output) {
    return !output.sources.empty() && std::ranges::count(output.sources, source.name) == 0;
  });
}

bool takes_camera_event(const Output& output, const FrameResults& results) {
  if (!output.events.empty()) return has_selected_event(results, output.events);
  // Readers of the other outputs may count on a frame in every line.
  const OutputKind& kind = output_kind(output.kind);
  const bool by_default = kind.writes_results() && kind.takes_only_events;
  return output.writer && output.writer->flag("camera-events", by_default);
}

}  // namespace ocellus::pipeline
