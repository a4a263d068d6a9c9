#include "pipeline/build/monitor_branch.hpp"

#include <set>

#include "pipeline/build/chains.hpp"

namespace ocellus::pipeline {
namespace {

bool redacts(const Step& step) {
  return step.kind == "redact" || step.launch.find("ocellusredact") != std::string::npos;
}

}  // namespace

std::string make_redacted_branch(Source& source) {
  // Compare and copy the steps before each `redact` too, since they may detect the objects that it hides.
  using Redaction = std::vector<std::pair<std::string, PropertyValues>>;
  std::set<Redaction> distinct_redactions;
  Output all{.kind = "monitor"};
  std::string tapped;
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    std::vector<Step> steps = source.outputs[i].steps;
    while (!steps.empty() && !redacts(steps.back())) steps.pop_back();
    Redaction redaction;
    for (const Step& step : steps) redaction.emplace_back(step.kind + step.launch, step.properties);
    if (steps.empty() || !distinct_redactions.insert(redaction).second) continue;
    tapped = step_name(i, steps.size() - 1);
    all.steps.insert(all.steps.end(), steps.begin(), steps.end());
  }
  if (distinct_redactions.size() < 2) return tapped;
  source.outputs.push_back(all);
  return step_name(source.outputs.size() - 1, all.steps.size() - 1);
}

}  // namespace ocellus::pipeline
