#include "pipeline/supervise/same_settings.hpp"

#include <algorithm>

#include "pipeline/build/launch.hpp"

namespace ocellus::pipeline {

bool has_same_settings(const Source& a, const Source& b) {
  return launch_line(a) == launch_line(b) && a.properties == b.properties &&
         a.model_versions == b.model_versions &&
         std::ranges::equal(a.outputs, b.outputs, {}, &Output::keep, &Output::keep);
}

}  // namespace ocellus::pipeline
