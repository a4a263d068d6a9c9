#include "pipeline/build/monitor_branch.hpp"

#include <set>

#include "pipeline/build/launch.hpp"

namespace ocellus::pipeline {

std::string make_redacted_branch(Source& source) {
  // Compare and copy the steps before each `redact` too, since they may detect the objects that it hides.
  std::set<std::string> distinct_redactions;
  Output all{.kind = "monitor"};
  std::string tapped;
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    std::vector<Step> steps = source.outputs[i].steps;
    while (!steps.empty() && steps.back().kind != "redact") steps.pop_back();
    std::string line;
    for (const Step& step : steps) line += launch_line(step) + " ! ";
    if (steps.empty() || !distinct_redactions.insert(line).second) continue;
    tapped = step_name(i, steps.size() - 1);
    all.steps.insert(all.steps.end(), steps.begin(), steps.end());
  }
  if (distinct_redactions.size() < 2) return tapped;
  source.outputs.push_back(all);
  return step_name(source.outputs.size() - 1, all.steps.size() - 1);
}

}  // namespace ocellus::pipeline
