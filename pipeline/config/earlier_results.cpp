#include "pipeline/config/earlier_results.hpp"

#include <algorithm>

namespace ocellus::pipeline {
namespace {

/// A clip is read faster than a camera runs, so its rotation and retention would soon delete all that the
/// camera wrote.
void write_without_deleting(Step& step, bool stands_in_for_camera) {
  if (step.kind == "snapshot" && stands_in_for_camera) step.properties.emplace("keep-existing", true);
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
