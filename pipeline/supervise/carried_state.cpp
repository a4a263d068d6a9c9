#include "pipeline/supervise/carried_state.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include "elements/support/launch/launch.hpp"
#include "pipeline/build/chains.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// Leaves out the keys that only choose among a model's results.
std::string describe_model_input(const Step& step) {
  constexpr auto filters = std::to_array<std::string_view>(
      {"classes", "ignore", "iou-threshold", "max-size", "min-size", "threshold"});
  std::string text;
  for (const auto& [key, value] : step.properties) {
    if (std::ranges::count(filters, key) == 0) text += message("\n{}={}", key, value_text(value));
  }
  return text;
}

}  // namespace

void CarriedState::give_to(GstElement* pipeline, const Source& source) {
  auto earlier = std::exchange(slots_, {});
  // The steps so far that may move the picture or give ids.
  std::string upstream;
  bool has_tracker = false;
  // A results file is replayed from its start.
  for (std::size_t i = 0; i < source.steps.size() && source.steps[i].kind != "import"; ++i) {
    const Step& step = source.steps[i];
    std::string key = message("{}{} {} {}\n", upstream, step.kind, step.name, step.launch);
    has_tracker |= step.kind == "track";
    if (step.kind == "track" || !step.is_element()) upstream = key;
    const bool runs_model = step.kind == "detect" || step.kind == "classify";
    // Any other tracker's ids start again, so zones cannot go on with them.
    if (!runs_model && step.kind != "track" && (step.kind != "zones" || !has_tracker)) continue;
    if (runs_model) key += describe_model_input(step);
    while (slots_.contains(key)) key += '+';
    auto& slot = slots_[key] = earlier.contains(key) ? earlier[key] : std::make_shared<Succession::Slot>();
    Succession::give_slot(element_named(pipeline, step_name({}, i)).get(), slot);
  }
}

}  // namespace ocellus::pipeline
