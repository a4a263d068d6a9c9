#pragma once

#include "elements/support/refs.hpp"
#include "pipeline/build/pipeline_parts.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Numbers of frames, by the name of the step or other place that skipped or dropped them.
using Counts = std::map<std::string, std::int64_t>;

/// The Ocellus elements of the steps in a bin. `output` is as for step_name().
std::vector<PipelineParts::Part> step_parts(GstElement* bin, const std::vector<Step>& steps,
                                            std::optional<std::size_t> output);

/// Reads how many frames the steps that run a model have skipped under overload.
class SkipCounter {
 public:
  SkipCounter() = default;
  explicit SkipCounter(const std::vector<PipelineParts::Part>& steps);

  /// Adds the skips since the last call to `counts`, by the step's name.
  void add_new_skips(Counts& counts);

 private:
  struct Model {
    PipelineParts::Part step;
    guint64 skipped = 0;
  };

  std::vector<Model> models_;
};

/// A field of an element's `stats` property.
template <class Value>
Value read_statistic(GstElement* element, const char* field, GType type) {
  GstStructure* stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  Value value{};
  gst_structure_get(Ref<GstStructure>(stats).get(), field, type, &value, nullptr);
  return value;
}

}  // namespace ocellus::pipeline
