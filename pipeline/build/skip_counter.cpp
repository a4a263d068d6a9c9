#include "pipeline/build/skip_counter.hpp"

#include <utility>

#include "elements/support/launch/launch.hpp"
#include "pipeline/build/chains.hpp"

namespace ocellus::pipeline {

std::vector<PipelineParts::Part> step_parts(GstElement* bin, const std::vector<Step>& steps,
                                            std::optional<std::size_t> output) {
  std::vector<PipelineParts::Part> parts;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].is_gst())
      parts.push_back({steps[i].name, steps[i].kind, element_named(bin, step_name(output, i)).get()});
  }
  return parts;
}

SkipCounter::SkipCounter(const std::vector<PipelineParts::Part>& steps) {
  for (const PipelineParts::Part& step : steps) {
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(step.element), "stats") != nullptr)
      models_.push_back({step});
  }
}

void SkipCounter::add_new_skips(Counts& counts) {
  for (Model& model : models_) {
    const auto skipped = read_statistic<guint64>(model.step.element, "skipped", G_TYPE_UINT64);
    if (skipped > model.skipped)
      counts[model.step.name] += static_cast<std::int64_t>(skipped - std::exchange(model.skipped, skipped));
  }
}

}  // namespace ocellus::pipeline
