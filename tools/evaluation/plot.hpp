// Draws precision against recall.
#pragma once

#include <string>
#include <vector>

#include "tools/evaluation/detection_metrics.hpp"

namespace ocellus::evaluation {

struct PlotLine {
  std::string name;
  PrecisionCurve curve{};
};

/// Returns an SVG picture. The `faint` curves are drawn behind the lines, and share one entry of the legend.
std::string precision_recall_svg(const std::vector<PlotLine>& lines,
                                 const std::vector<PrecisionCurve>& faint);

}  // namespace ocellus::evaluation
