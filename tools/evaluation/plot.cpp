#include "tools/evaluation/plot.hpp"

#include <glib.h>

#include <array>

#include "runtime/core/check.hpp"

namespace ocellus::evaluation {
namespace {

/// The axes' rectangle, in the picture's pixels.
constexpr int plot_left = 64;
constexpr int plot_top = 44;
constexpr int plot_width = 560;
constexpr int plot_height = 400;
constexpr int legend_top = plot_top + plot_height + 66;
constexpr int legend_step = 22;

double x_of(double recall) { return plot_left + recall * plot_width; }
double y_of(double precision) { return plot_top + (1 - precision) * plot_height; }

std::string svg_text(double x, double y, const std::string& words, std::string_view attributes = "") {
  g_autofree char* valid = g_utf8_make_valid(words.c_str(), -1);
  // XML has no way to write most control characters.
  for (char* each = valid; *each != '\0'; ++each) {
    if (g_ascii_iscntrl(*each)) *each = ' ';
  }
  g_autofree char* escaped = g_markup_escape_text(valid, -1);
  return message("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes, std::string_view(escaped));
}

std::string svg_axes() {
  constexpr std::string_view centred = "text-anchor='middle'";
  std::string svg =
      svg_text(plot_left, 26, "Precision and recall at an IoU of 0.5, as the mean of the classes",
               "font-size='15' font-weight='bold'");
  for (int tick = 0; tick <= 10; ++tick) {
    const double value = tick / 10.0;
    svg += message("<path d='M{0} {1}v{2}M{3} {4}h{5}' stroke='{6}'/>\n", x_of(value), plot_top, plot_height,
                   plot_left, y_of(value), plot_width, tick == 0 ? "#555" : "#ececec");
    if (tick % 2 != 0) continue;
    svg += svg_text(x_of(value), y_of(0) + 18, message("{:.1f}", value), centred);
    svg += svg_text(plot_left - 8, y_of(value) + 4, message("{:.1f}", value), "text-anchor='end'");
  }
  return svg + svg_text(x_of(0.5), y_of(0) + 38, "Recall", centred) +
         svg_text(-y_of(0.5), 22, "Precision", message("{} transform='rotate(-90)'", centred));
}

std::string svg_curve(const PrecisionCurve& curve, std::string_view style) {
  std::string points;
  for (std::size_t i = 0; i < curve.size(); ++i) {
    points += message("{:.1f},{:.1f} ", x_of(static_cast<double>(i) / static_cast<double>(curve.size() - 1)),
                      y_of(curve[i]));
    if (curve[i] == 0) break;
  }
  return message("<polyline points='{}' fill='none' stroke-linejoin='round' {}/>\n", points, style);
}

std::string svg_legend(std::size_t row, const std::string& name, std::string_view style) {
  const double y = legend_top + legend_step * static_cast<double>(row);
  return message("<path d='M{} {}h28' {}/>\n", plot_left, y - 4, style) + svg_text(plot_left + 38, y, name);
}

}  // namespace

std::string precision_recall_svg(const std::vector<PlotLine>& lines,
                                 const std::vector<PrecisionCurve>& faint) {
  // Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};
  constexpr std::string_view faint_style = "stroke='#888' stroke-opacity='0.35'";
  const std::size_t rows = lines.size() + (faint.empty() ? 0 : 1);
  std::string svg = message(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13' fill='#222'>\n<rect width='100%' height='100%' "
      "fill='white'/>\n{2}",
      plot_left + plot_width + 24, legend_top + legend_step * rows, svg_axes());
  for (const PrecisionCurve& curve : faint) svg += svg_curve(curve, faint_style);
  if (!faint.empty()) svg += svg_legend(lines.size(), "each class", faint_style);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string style = message("stroke='{}' stroke-width='2.5'{}", colours.at(i % colours.size()),
                                      i < colours.size() ? "" : " stroke-dasharray='6 4'");
    svg += svg_curve(lines[i].curve, style) + svg_legend(i, lines[i].name, style);
  }
  return svg + "</svg>\n";
}

}  // namespace ocellus::evaluation
