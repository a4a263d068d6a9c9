// Finds the outputs that show what a source redacts elsewhere.
#pragma once

#include "elements/base/contract.hpp"

namespace ocellus::pipeline {

/// An output or a step that writes or shows pictures.
struct Pictures {
  std::string where;
  std::string name;
  /// What has been redacted in the frames that reach it.
  Hidden hidden;
};

/// Returns a warning for each of `all` that shows something that another one redacts, or that the source's
/// steps do (`by_steps`).
std::vector<std::string> describe_unredacted(const std::vector<Pictures>& all, Hidden by_steps);

}  // namespace ocellus::pipeline
