#include "pipeline/config/file_series.hpp"

#include "elements/base/retention_settings.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

FilePattern pattern_of(const PropertyValues& values) {
  const auto zone = values.find("timezone");
  return FilePattern(value_text(values.at("path")),
                     TimeZone(zone != values.end() ? value_text(zone->second) : ""));
}

RetentionLimits limits_of(const PropertyValues& values) {
  PropertyTable<RetentionSettings> table;
  RetentionSettings::properties(table);
  RetentionSettings settings;
  store_properties(table.rows, values, &settings);
  return {settings.keep, settings.max_size, settings.min_free};
}

}  // namespace

FileSeries::FileSeries(const Step& step)
    : pattern(pattern_of(step.properties)), limits(limits_of(step.properties)) {}

void check_file_series(std::vector<Source> sources, Reader& reader) {
  const Event example{.type = "type", .label = "label", .id = "00000000-0000-7000-8000-000000000000"};
  for (Source& source : sources) {
    std::vector<Step*> steps = source.steps_with("path");
    std::erase_if(steps, [](const Step* step) {
      return step->where.empty() || !step->writes_series() || !step->properties.contains("path");
    });
    for (const Step* step : steps) {
      if (!limits_of(step->properties).any()) continue;
      const FilePattern own = FilePattern(value_text(step->properties.at("path"))).of_stream(source.name);
      for (const Step* other : steps) {
        const auto file =
            FilePattern(value_text(other->properties.at("path"))).fill({source.name, 0, 0, example});
        const auto expect_apart = [&] {
          check(
              other == step || !own.matches(file),
              "{}: its retention would also delete the files of the {} at {}: give each a folder of its own",
              step->where, other->kind, other->where);
        };
        if (!reader.attempt(expect_apart)) return;
      }
    }
  }
}

}  // namespace ocellus::pipeline
