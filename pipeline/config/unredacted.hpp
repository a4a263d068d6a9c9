// Finds the outputs that show what a source redacts elsewhere.
#pragma once

#include "elements/base/contract.hpp"

namespace ocellus::pipeline {

/// An output or a step that writes or shows pictures.
struct Pictures {
  std::string where;
  std::string name;
  Hidden hidden;
};

/// Returns a line for each that does not hide everything that another one, or the source's steps, hide.
std::vector<std::string> describe_unredacted(const std::vector<Pictures>& all, Hidden by_steps);

}  // namespace ocellus::pipeline
