#include "pipeline/config/unredacted.hpp"

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::vector<std::string> shown_despite(const Hidden& anywhere, const Hidden& here) {
  std::vector<std::string> shown;
  if (anywhere.every_object && !here.every_object) shown.emplace_back("objects");
  for (const std::string& name : anywhere.classes) {
    if (!here.every_object && !here.classes.contains(name)) shown.push_back(message("the class '{}'", name));
  }
  for (const std::string& name : anywhere.areas) {
    if (!here.areas.contains(name)) shown.push_back(message("the area '{}'", name));
  }
  if (anywhere.is_unknown && here.empty()) shown.emplace_back("what a gst step hides");
  return shown;
}

}  // namespace

std::vector<std::string> describe_unredacted(const std::vector<Pictures>& all, Hidden by_steps) {
  Hidden anywhere = std::move(by_steps);
  for (const Pictures& each : all) anywhere.add(each.hidden);
  std::vector<std::string> lines;
  for (const Pictures& each : all) {
    if (const auto shown = shown_despite(anywhere, each.hidden); !shown.empty() && !each.hidden.is_unknown)
      lines.push_back(
          message("{}: {} is not redacted: it shows {} in the clear", each.where, each.name, join(shown)));
  }
  return lines;
}

}  // namespace ocellus::pipeline
