#include "pipeline/config/earlier_results.hpp"

#include <algorithm>

#include "elements/support/file_marks.hpp"

namespace ocellus::pipeline {
namespace {

/// Whether the source's output files hold a camera's results. The pipeline file need not name the camera,
/// which may have come from `--source` or a variable. But only a live source's JSON lines have a "run" field
/// or a camera's event, and only its video has `live_mark` in its header. Segments and snapshots are too many
/// to search, so each is looked at before it would be deleted or replaced.
bool writes_where_a_camera_did(Source& source) {
  const auto has_camera_lines = [](const Step* step) {
    const auto file = step->properties.find("file-path");
    if (step->kind != "publish" || file == step->properties.end()) return false;
    const auto has = [path = value_text(file->second)](std::string_view mark) {
      return has_near_start(path, mark) || has_near_end(path, mark);
    };
    return has(R"(,"run":")") || has(R"({"type":"camera-)");
  };
  return std::ranges::any_of(source.all_steps(), has_camera_lines) ||
         std::ranges::any_of(source.outputs, [&](const Output& output) {
           return output.writer ? has_camera_lines(&*output.writer)
                                : output.segment == 0 && has_near_start(output.path, live_mark);
         });
}

/// A file is read faster than a camera runs, so its rotation and retention would soon delete all that the
/// camera wrote.
void write_without_deleting(Step& step, bool stands_in_for_camera) {
  if (step.kind == "snapshot" && stands_in_for_camera) step.properties.emplace("keep-existing", true);
  if (stands_in_for_camera) {
    for (const char* limit : {"keep", "max-size", "min-free"}) step.properties.erase(limit);
  }
  const auto file = step.properties.find("file-path");
  if (step.kind != "publish" || file == step.properties.end() || value_text(file->second) == "-") return;
  if (stands_in_for_camera && step.properties.erase("rotate-size") > 0) {
    step.properties.erase("rotate-keep");
    step.properties["append"] = true;
  }
  step.properties.emplace("append", true);
}

}  // namespace

void keep_earlier_results(std::vector<Source>& sources) {
  for (Source& source : sources)
    source.stands_in_for_camera |= !source.file().empty() && writes_where_a_camera_did(source);
  const auto is_camera = [](const Source& each) { return each.stands_in_for_camera || each.file().empty(); };
  if (std::ranges::none_of(sources, is_camera)) return;
  for (Source& source : sources) {
    source.keeps_earlier_results = true;
    for (Step* step : source.all_steps()) write_without_deleting(*step, source.stands_in_for_camera);
    for (Output& output : source.outputs) {
      if (output.writer) write_without_deleting(*output.writer, source.stands_in_for_camera);
      if (source.stands_in_for_camera) output.keep = 0;
    }
  }
}

}  // namespace ocellus::pipeline
